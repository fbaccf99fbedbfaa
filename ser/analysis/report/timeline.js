// Keeps a timeline's cursor on the audio element that `player()` returns. Returns a function that stops it.
function followPlayer(timeline, player) {
  const duration = Number(timeline.dataset.duration);
  const lanes = timeline.querySelector(".lanes");
  const people = [...timeline.querySelectorAll(".person")].map((person) => ({
    name: person.dataset.name,
    bars: [...person.querySelector('[aria-label^="Emotion"]').children],
  }));
  let stretch;

  function play(start, end = Infinity) {
    const audio = player();
    stretch = { start, end };
    audio.currentTime = Math.min(Math.max(start, 0), duration);
    audio.play().catch(() => {}); // A pause that comes before playback starts rejects the promise.
  }

  lanes.onclick = (event) => {
    const box = timeline.querySelector(".track").getBoundingClientRect();
    play((duration * (event.clientX - box.left)) / box.width);
  };
  lanes.onkeydown = (event) => {
    const step = { ArrowLeft: -5, ArrowRight: 5 }[event.key];
    if (step) play(player().currentTime + step);
  };
  for (const button of timeline.querySelectorAll("[data-start]")) {
    button.onclick = () => play(Number(button.dataset.start), Number(button.dataset.end));
  }

  let shown;
  const timer = setInterval(() => {
    const now = player()?.currentTime ?? 0;
    if (now === shown) return;
    shown = now;
    if (now >= stretch?.end) {
      // Much further on, the listener has moved there with the player's own controls.
      if (now < stretch.end + 1) player().pause();
      stretch = undefined;
    }
    timeline.querySelector(".cursor").style.left = `${(100 * now) / duration}%`;
    lanes.setAttribute("aria-valuenow", now.toFixed(1));
    const covers = ({ x, width }) => x.baseVal.value <= now && now < x.baseVal.value + width.baseVal.value;
    const heard = people.flatMap(({ name, bars }) =>
      bars.filter(covers).map((bar) => [name, bar.textContent.replace(/^\S+ /, "")].filter(Boolean).join(", ")),
    );
    timeline.querySelector(".now").textContent = now ? `Now: ${heard.join(" / ") || "no speech"}` : "";
  }, 50);
  return () => clearInterval(timer);
}
