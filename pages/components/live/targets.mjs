/** Decides when a live voice hits a vowel or a melody, and shows the outcome. Time is counted in frames of 10 ms. */

/** @typedef {number[]} Frame F0, F1 and F2 in Hz, or zeros where unvoiced. */
/** @typedef {{ word: string, hz: number[], aim: boolean }} Vowel `hz` is F1 and F2. `aim` is true for a target. */
/** @typedef {{ voice: string, targets: Vowel[], contour: number[] }} Targets `contour` is relative F0, 0 if unvoiced. */
/** @typedef {{ text: string, isHit: boolean }} Outcome */

// The greatest log ratios of F1 and F2 to a vowel's. This ellipse contains the vowel's circle on the chart.
const FORMANT_TOLERANCES = [0.18, 0.12];
const HOLD_FRAMES = 25;
const MIN_HELD_FRAMES = 20;
const MIN_MELODY_COVERAGE = 0.7;
// The error relative to that of a monotone.
const MAX_MELODY_ERROR = 0.6;
const MELODY_LAGS = [-10, -5, 0, 5, 10, 15, 20];

/**
 * Return the word of the vowel that is nearest to `frame`, or undefined if none is within the tolerances.
 * @param {Frame} frame
 * @param {Vowel[]} vowels
 */
export function classifyVowel([, ...formantsHz], vowels) {
  const distances = vowels.map(({ hz }) =>
    Math.hypot(...hz.map((targetHz, index) => Math.log(formantsHz[index] / targetHz) / FORMANT_TOLERANCES[index])),
  );
  const minDistance = Math.min(...distances);
  return minDistance <= 1 ? vowels[distances.indexOf(minDistance)].word : undefined;
}

/**
 * Return the mean absolute deviation of `values` from their median.
 * @param {number[]} values
 */
function computeDeviation(values) {
  const median = values.toSorted((first, second) => first - second)[values.length >> 1];
  return values.reduce((sum, value) => sum + Math.abs(value - median), 0) / values.length;
}

/**
 * Return whether a pitch track follows `contour`, in any key and at any of `MELODY_LAGS`.
 * @param {number[]} contour
 * @param {(index: number) => number | undefined} getPitchHz The F0 at an index of `contour`.
 */
export function matchesMelody(contour, getPitchHz) {
  const voicedIndices = [...contour.keys()].filter((index) => contour[index]);
  return MELODY_LAGS.some((lag) => {
    const indices = voicedIndices.filter((index) => getPitchHz(index + lag));
    if (indices.length < MIN_MELODY_COVERAGE * voicedIndices.length) return false;
    const errors = indices.map((index) => Math.log((getPitchHz(index + lag) ?? 0) / contour[index]));
    const monotoneErrors = indices.map((index) => Math.log(contour[index]));
    return computeDeviation(errors) <= MAX_MELODY_ERROR * computeDeviation(monotoneErrors);
  });
}

export class TargetTracker {
  /** @type {Set<string>} */
  hitWords = new Set();
  /** @type {Map<number, Frame>} */
  #frames = new Map();
  /** @type {"pending" | "missed" | "hit"} */
  #melodyState = "pending";
  #latestIndex = 0;
  #targets;

  /** @param {Targets} targets */
  constructor(targets) {
    this.#targets = targets;
  }

  /**
   * Replace the targets. Those that are unchanged stay hit.
   * @param {Targets} targets
   */
  setTargets(targets) {
    for (const { word, aim } of targets.targets) {
      if (!aim || targets.voice !== this.#targets.voice) this.hitWords.delete(word);
    }
    if (String(targets.contour) !== String(this.#targets.contour)) this.#melodyState = "pending";
    this.#targets = targets;
  }

  /**
   * Record the frames from `firstIndex` on, which may replace earlier measurements.
   * @param {number} firstIndex
   * @param {Frame[]} frames
   */
  addFrames(firstIndex, frames) {
    frames.forEach((frame, offset) => this.#frames.set(firstIndex + offset, frame));
    const previousIndex = this.#latestIndex;
    this.#latestIndex = firstIndex + frames.length - 1;
    this.#checkVowels(firstIndex);
    this.#checkMelody(previousIndex);
    const oldestIndex = this.#latestIndex - this.#targets.contour.length - HOLD_FRAMES;
    for (const index of this.#frames.keys()) {
      if (index < oldestIndex) this.#frames.delete(index);
    }
  }

  /** @returns {Outcome[]} */
  listOutcomes() {
    const outcomes = this.#targets.targets
      .filter(({ aim }) => aim)
      .map(({ word }) => {
        const isHit = this.hitWords.has(word);
        return { text: isHit ? `✓ You hit “${word}”` : `Aim for “${word}”`, isHit };
      });
    if (!this.#targets.contour.length) return outcomes;
    const texts = { pending: "Follow the melody", missed: "Melody: not yet, try again", hit: "✓ You hit the melody" };
    return [...outcomes, { text: texts[this.#melodyState], isHit: this.#melodyState === "hit" }];
  }

  /** @param {number} firstIndex */
  #checkVowels(firstIndex) {
    const vowels = this.#targets.targets;
    const words = [];
    for (let index = firstIndex - HOLD_FRAMES; index <= this.#latestIndex; index++) {
      const frame = this.#frames.get(index);
      const word = frame && classifyVowel(frame, vowels);
      words.push(word);
      if (!word || !vowels.some((vowel) => vowel.aim && vowel.word === word)) continue;
      if (words.slice(-HOLD_FRAMES).filter((other) => other === word).length >= MIN_HELD_FRAMES) this.hitWords.add(word);
    }
  }

  /**
   * Score the melody's last pass, if it has ended since `previousIndex`.
   * @param {number} previousIndex
   */
  #checkMelody(previousIndex) {
    const { contour } = this.#targets;
    if (!contour.length || this.#melodyState === "hit") return;
    const [previousPassCount, passCount] = [previousIndex, this.#latestIndex].map((index) =>
      Math.floor((index - Math.max(...MELODY_LAGS)) / contour.length),
    );
    if (passCount < 1 || passCount === previousPassCount) return;
    const startIndex = (passCount - 1) * contour.length;
    const isHit = matchesMelody(contour, (index) => this.#frames.get(startIndex + index)?.[0]);
    this.#melodyState = isHit ? "hit" : "missed";
  }
}

/**
 * Show one badge for each of `outcomes` in the live region `element`. Screen readers announce only the changed ones.
 * @param {HTMLElement} element
 * @param {Outcome[]} outcomes
 */
export function showOutcomes(element, outcomes) {
  while (element.children.length > outcomes.length) element.lastElementChild?.remove();
  outcomes.forEach(({ text, isHit }, index) => {
    const badge = element.children[index] ?? element.appendChild(document.createElement("span"));
    if (badge.textContent !== text) badge.textContent = text;
    badge.classList.toggle("hit", isHit);
  });
}
