import assert from "node:assert/strict";
import { test } from "node:test";

import { describeProposal, TranscriptProposals } from "../../pages/components/annotate/transcript_proposals.mjs";
import { decidePlayback } from "../../ser/analysis/report/transcript.mjs";

/** @import { Selection } from "../../pages/components/annotate/transcript_proposals.mjs" */

/**
 * @param {number} startMs
 * @returns {Selection}
 */
function createSelection(startMs, transcript = "") {
  return {
    document: { key: "r1", name: "talk.wav", regions: [] },
    region: { place: [0, startMs, startMs + 1000], transcript, speaker: "", note: "", answers: {} },
  };
}

test("proposals are fetched once, and only for empty transcripts", async ({ mock }) => {
  const fetchMock = mock.method(globalThis, "fetch", async () => Response.json({ text: "Hello." }));
  const proposals = new TranscriptProposals("/annotation/1", () => {});
  const selections = [createSelection(0), createSelection(1000, "Typed.")];
  await proposals.request(selections);
  await proposals.request(selections);
  assert.equal(fetchMock.mock.callCount(), 1);
  assert.deepEqual(proposals.get(selections[0]), { state: "proposed", text: "Hello." });
  assert.equal(proposals.get(selections[1]).text, undefined);
});

test("a proposal that arrives after typing has begun is dropped", async ({ mock }) => {
  mock.method(globalThis, "fetch", async () => Response.json({ text: "Hello." }));
  const proposals = new TranscriptProposals("/annotation/1", () => {});
  const request = proposals.request([createSelection(0)]);
  proposals.dismiss(createSelection(0));
  await request;
  assert.deepEqual(proposals.get(createSelection(0)), { state: "edited" });
});

test("a failed proposal keeps the server's message until a retry", async ({ mock }) => {
  const responses = [Response.json({ error: "No model." }, { status: 503 }), Response.json({ text: "" })];
  mock.method(globalThis, "fetch", async () => responses.shift());
  const proposals = new TranscriptProposals("/annotation/1", () => {});
  await proposals.request([createSelection(0)]);
  assert.deepEqual(proposals.get(createSelection(0)), { state: "failed", error: "No model." });
  await proposals.retry(createSelection(0));
  assert.equal(proposals.get(createSelection(0)).state, "empty");
});

test("the button states the download's size until a proposal has arrived", async ({ mock }) => {
  mock.method(globalThis, "fetch", async () => Response.json({ text: "Hello." }));
  const proposals = new TranscriptProposals("/annotation/1", () => {}, "970 MB");
  const getLabel = () => describeProposal(proposals.get(createSelection(1000)), proposals.downloadSize)[1];
  assert.equal(getLabel(), "Propose a transcript (downloads a 970 MB model)");
  await proposals.request([createSelection(0)]);
  assert.equal(getLabel(), "Propose a transcript");
});

test("playback pauses after the clicked line, unless the listener has moved elsewhere", () => {
  const actions = [2, 11, 12.5, 30].map((timeS) => decidePlayback(timeS, [10, 12]));
  assert.deepEqual(actions, ["release", "continue", "pause", "release"]);
});
