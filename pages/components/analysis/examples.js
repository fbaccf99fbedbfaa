// The examples as cards: one button plays a clip, and the rest of the card analyses it.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".examples");
  const audio = (root.audio ??= new Audio());
  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  const mark = () => {
    for (const play of root.querySelectorAll(".play")) play.ariaPressed = !audio.paused && audio.src === play.value;
  };
  const cards = data.cards.map(({ title, about, ink, peaks, url }) => {
    const play = element("button", { className: "play", value: url, ariaLabel: `Play: ${title}`, ariaPressed: false });
    play.onclick = () => {
      if (audio.src === url && !audio.paused) return audio.pause();
      // Within the page, it takes turns with the other players.
      document.body.append(audio);
      audio.src = url;
      audio.play().catch(mark);
    };
    const pick = element("button", { className: "pick" }, title);
    pick.onclick = () => {
      audio.pause();
      setTriggerValue("pick", title);
    };
    const card = element("div", { className: "card" }, bars(peaks, () => ink), pick, element("span", {}, about), play);
    card.style.setProperty("--ink", ink);
    return card;
  });
  // Drawn once, so that the keyboard keeps its place.
  if (!root.children.length) root.append(...cards);
  for (const pick of root.querySelectorAll(".pick")) pick.ariaCurrent = pick.textContent === data.chosen;
  audio.onplay = audio.onpause = mark;
  return () => audio.remove();
}
