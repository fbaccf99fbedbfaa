import assert from "node:assert/strict";
import { test } from "node:test";

import { classifyVowel, matchesMelody, TargetTracker } from "../../pages/components/live/targets.mjs";

/** @import { Frame } from "../../pages/components/live/targets.mjs" */

const VOWELS = [
  { word: "heed", hz: [310, 2780], aim: true },
  { word: "hood", hz: [470, 1160], aim: true },
  { word: "heard", hz: [500, 1300], aim: false },
];
const CONTOUR = Array.from({ length: 300 }, (_, index) => (index < 100 ? 0 : 1.2 ** Math.sin(index / 25)));
const TARGETS = { voice: "woman", targets: VOWELS, contour: CONTOUR };

/**
 * Send `frames` in batches that overlap, as the server does.
 * @param {TargetTracker} tracker
 * @param {Frame[]} frames
 */
function streamFrames(tracker, frames, batchSize = 8) {
  for (let index = 0; index < frames.length; index += batchSize) {
    const firstIndex = Math.max(0, index - 12);
    tracker.addFrames(firstIndex, frames.slice(firstIndex, index + batchSize));
  }
}

test("classifyVowel returns the nearest vowel within the tolerances", () => {
  assert.equal(classifyVowel([200, 330, 2700], VOWELS), "heed");
  assert.equal(classifyVowel([200, 490, 1270], VOWELS), "heard");
  assert.equal(classifyVowel([200, 800, 2000], VOWELS), undefined);
  assert.equal(classifyVowel([0, 0, 0], VOWELS), undefined);
});

test("a vowel is hit only if it is a target and is held", () => {
  for (const batchSize of [8, 100]) {
    const tracker = new TargetTracker(TARGETS);
    const frames = [
      ...Array(10).fill([200, 470, 1160]),
      ...Array(22).fill([200, 310, 2780]),
      ...Array(40).fill([200, 500, 1300]),
    ];
    streamFrames(tracker, frames, batchSize);
    assert.deepEqual([...tracker.hitWords], ["heed"]);
  }
});

test("a hit survives a change of melody, but not a change of voice", () => {
  const tracker = new TargetTracker(TARGETS);
  streamFrames(tracker, Array(30).fill([200, 310, 2780]));
  tracker.setTargets({ ...TARGETS, contour: [] });
  assert.deepEqual(
    tracker.listOutcomes().map(({ text }) => text),
    ["✓ You hit “heed”", "Aim for “hood”"],
  );
  tracker.setTargets({ ...TARGETS, voice: "man" });
  assert.equal(tracker.hitWords.size, 0);
});

test("matchesMelody accepts any key and a late start", () => {
  assert.ok(matchesMelody(CONTOUR, (index) => 110 * CONTOUR[index]));
  assert.ok(matchesMelody(CONTOUR, (index) => 300 * CONTOUR[index - 17]));
});

test("matchesMelody rejects silence, a monotone, an inversion and a fragment", () => {
  assert.ok(!matchesMelody(CONTOUR, () => 0));
  assert.ok(!matchesMelody(CONTOUR, () => 200));
  assert.ok(!matchesMelody(CONTOUR, (index) => 200 / (CONTOUR[index] || 1)));
  assert.ok(!matchesMelody(CONTOUR, (index) => (index < 200 ? 200 * CONTOUR[index] : 0)));
});

test("the melody is scored after each pass, and stays hit", () => {
  const monotone = CONTOUR.map(() => [200, 0, 0]);
  const melody = CONTOUR.map((ratio) => [200 * ratio, 0, 0]);
  const frames = [...monotone, ...melody, ...monotone, ...monotone];
  const texts = [290, 330, 630, 1000].map((frameCount) => {
    const tracker = new TargetTracker(TARGETS);
    streamFrames(tracker, frames.slice(0, frameCount), frameCount > 600 ? 100 : 8);
    return tracker.listOutcomes().at(-1)?.text;
  });
  assert.deepEqual(texts, [
    "Follow the melody",
    "Melody: not yet, try again",
    "✓ You hit the melody",
    "✓ You hit the melody",
  ]);
});
