/** Connects the lines of transcript.html to an audio player. The report inlines this file, so it imports nothing. */

const POLL_INTERVAL_MS = 50;
// A word's end is aligned a little early.
const END_MARGIN_S = 0.2;
// Further from the clicked line than this, the listener has moved there with another control.
const SEEK_TOLERANCE_S = 1;

/**
 * Return what to do at `timeS`, when the line from `startS` to `endS` was clicked.
 * @param {number} timeS
 * @param {[startS: number, endS: number]} line
 * @returns {"continue" | "pause" | "release"}
 */
export function decidePlayback(timeS, [startS, endS]) {
  if (timeS < startS - SEEK_TOLERANCE_S || timeS > endS + SEEK_TOLERANCE_S) return "release";
  return timeS < endS + END_MARGIN_S ? "continue" : "pause";
}

/**
 * @param {HTMLElement} line
 * @returns {[startS: number, endS: number]}
 */
function readTimes({ dataset }) {
  return [Number(dataset.start), Number(dataset.end)];
}

/**
 * Replace each language code below `root` with the language's name.
 * @param {ParentNode} root
 */
export function showLanguageNames(root) {
  const names = new Intl.DisplayNames("en", { type: "language" });
  for (const label of root.querySelectorAll("[data-language]")) {
    label.textContent = names.of(label.getAttribute("data-language") ?? "") ?? "";
  }
}

/**
 * Show `html` in `holder`. Unchanged leading lines stay, and with them the focus and the scroll position.
 * @param {HTMLElement} holder
 * @param {string} html
 */
export function updateTranscript(holder, html) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  showLanguageNames(content);
  const list = holder.querySelector(".lines");
  if (!list) return holder.append(content);
  holder.querySelector(".languages")?.replaceWith(...content.querySelectorAll(".languages"));
  const lines = [...content.querySelectorAll(".line")];
  for (const line of list.children) line.ariaCurrent = null;
  const changedIndex = lines.findIndex((line, index) => !line.isEqualNode(list.children[index] ?? null));
  const unchangedCount = changedIndex < 0 ? lines.length : changedIndex;
  for (const line of [...list.children].slice(unchangedCount)) line.remove();
  list.append(...lines.slice(unchangedCount));
}

/**
 * Play a line below `root` when it is clicked, and mark the lines that are playing. Return a function that ends this.
 * @param {HTMLElement} root
 * @param {() => HTMLAudioElement | null} getPlayer
 */
export function connectTranscript(root, getPlayer) {
  /** @type {[startS: number, endS: number] | undefined} */
  let clickedTimes;
  /** @type {number | undefined} */
  let markedTimeS;
  root.onclick = ({ target }) => {
    const line = /** @type {HTMLElement} */ (target).closest("button");
    const player = getPlayer();
    if (!line || !player) return;
    clickedTimes = readTimes(line);
    player.currentTime = clickedTimes[0];
    player.play().catch(() => {}); // A pause that comes before playback starts rejects the promise.
  };
  const timer = setInterval(() => {
    const player = getPlayer();
    if (!player || player.currentTime === markedTimeS) return;
    markedTimeS = player.currentTime;
    const action = clickedTimes && decidePlayback(markedTimeS, clickedTimes);
    if (action === "pause") player.pause();
    if (action !== "continue") clickedTimes = undefined;
    // The margin after a clicked line is not the start of the next one.
    const timeS = Math.min(markedTimeS, (clickedTimes?.[1] ?? Infinity) - 0.01);
    if (action === "pause") return;
    for (const line of root.querySelectorAll("button")) {
      const [startS, endS] = readTimes(line);
      line.ariaCurrent = timeS > 0 && startS <= timeS && timeS < endS ? "true" : null;
    }
  }, POLL_INTERVAL_MS);
  return () => clearInterval(timer);
}
