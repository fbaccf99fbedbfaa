// The recording's waveform. It follows the player below it, and a click plays from there.
export default function ({ parentElement, data }) {
  const holder = parentElement.querySelector(".waveform");
  const player = () => document.querySelector(".st-key-player audio");
  const inkAt = (share) =>
    data.turns.find(([start, end]) => start <= share * data.seconds && share * data.seconds <= end)?.[2] ?? "#8c8c8c";
  const suspect = data.suspect.map(([start, end]) => {
    const style = `left: ${(100 * start) / data.seconds}%; width: ${(100 * (end - start)) / data.seconds}%`;
    return Object.assign(document.createElement("b"), { style, title: "Synthetic or shifted" });
  });
  holder.replaceChildren(bars(data.peaks, inkAt), ...suspect, document.createElement("i"));
  holder.onclick = (event) => {
    const { left, width } = holder.getBoundingClientRect();
    player().currentTime = (data.seconds * (event.clientX - left)) / width;
    player().play().catch(() => {}); // A pause that comes before playback starts rejects the promise.
  };
  // Streamlit calls this again for new data, and runs only the last call's cleanup.
  clearInterval(holder.timer);
  const timer = setInterval(() => {
    holder.lastChild.style.width = `${Math.min((100 * (player()?.currentTime ?? 0)) / data.seconds, 100)}%`;
  }, 40);
  holder.timer = timer;
  return () => clearInterval(timer);
}
