import assert from "node:assert/strict";
import { test } from "node:test";

import { addExpectedFields, applyChange, FIELDS, findRegion } from "../../pages/components/annotate/changes.mjs";
import { listResolutions } from "../../pages/components/annotate/conflicts.mjs";

/** @import { AudioDocument, Bounds, Change, FieldName, Region } from "../../pages/components/annotate/changes.mjs" */

const SEED_COUNT = 200;

/**
 * The editor's cuts, by name.
 * @type {Record<string, (regions: Region[]) => Change[]>}
 */
const CUTS = {
  merge([first, second]) {
    const fields = { transcript: `${first.transcript} ${second.transcript}`.trim(), note: `${first.note} ${second.note}`.trim() };
    return [{ before: second.place }, { before: first.place, after: [0, first.place[1], second.place[2]], fields }];
  },
  split: ([{ place, speaker }]) => [
    { after: [0, 500, place[2]], like: place, fields: { speaker, transcript: "", note: "" } },
    { before: place, after: [0, place[1], 500] },
  ],
  delete: ([{ place }]) => [{ before: place }],
};

/**
 * Return a function that sets a random half of a document's texts, each to a unique word or to "".
 * @param {number} seed
 */
function createTextRandomizer(seed) {
  let state = seed;
  // The Park-Miller generator.
  const generateNumber = () => (state = (state * 48_271) % 2_147_483_647);
  return (/** @type {AudioDocument} */ { regions }) => {
    for (const region of regions) {
      for (const name of FIELDS) if (generateNumber() % 2) region[name] = generateNumber() % 4 ? `word${generateNumber()}` : "";
    }
  };
}

/**
 * @param {Partial<Record<FieldName, string>>[]} fieldSets
 * @returns {string[]}
 */
function listWords(fieldSets) {
  return fieldSets.flatMap((fields) => FIELDS.flatMap((name) => fields[name]?.match(/\S+/g) ?? []));
}

/**
 * Apply `changes` to `audioDocument`, and return the changes that undo them.
 * @param {AudioDocument} audioDocument
 * @param {Change[]} changes
 */
function applyChanges(audioDocument, changes) {
  return changes.map((change) => applyChange(audioDocument, change)).reverse();
}

/** @returns {AudioDocument} */
function createDocument() {
  /** @type {Bounds[]} */
  const bounds = [[0, 0, 1000], [0, 2000, 3000]];
  return { key: "r1", name: "talk.wav", regions: bounds.map((place) => ({ place, speaker: "", transcript: "", note: "", answers: {} })) };
}

/**
 * @param {AudioDocument} audioDocument
 * @param {Change[]} changes
 */
function getRetry(audioDocument, changes) {
  const edit = { id: "1", document: "r1", changes, assisted: false };
  return listResolutions({ edit, status: 400 }, audioDocument).resolutions[0];
}

for (const [cutName, createCut] of Object.entries(CUTS)) {
  for (const [revertCount, action] of ["retry", "retried undo", "retried redo"].entries()) {
    test(`a ${action} of a ${cutName} deletes exactly the unseen texts that it lists`, () => {
      for (let seed = 1; seed <= SEED_COUNT; seed++) {
        const randomizeTexts = createTextRandomizer(seed);
        const audioDocument = createDocument();
        randomizeTexts(audioDocument);
        let changes = createCut(audioDocument.regions).map((change) => addExpectedFields(audioDocument, change));
        for (let index = 0; index < revertCount; index++) changes = applyChanges(audioDocument, changes);
        const seenWords = listWords(audioDocument.regions);
        randomizeTexts(audioDocument);
        const unseenWords = listWords(audioDocument.regions).filter((word) => !seenWords.includes(word));

        const retry = getRetry(audioDocument, changes);
        for (const { before, expected = {} } of retry.changes) {
          assert.partialDeepStrictEqual(findRegion(audioDocument, before) ?? {}, expected, `seed ${seed}`);
        }
        applyChanges(audioDocument, retry.changes);
        const remainingWords = listWords(audioDocument.regions);
        const deletedWords = unseenWords.filter((word) => !remainingWords.includes(word));
        assert.deepEqual(deletedWords, listWords(retry.deletedFields ?? []), `seed ${seed}`);
      }
    });
  }
}

test("a retry of a merge joins the texts that are saved now", () => {
  const audioDocument = createDocument();
  const [first, second] = audioDocument.regions;
  first.transcript = "ann one";
  const changes = CUTS.merge(audioDocument.regions).map((change) => addExpectedFields(audioDocument, change));
  second.transcript = "bo two";
  applyChanges(audioDocument, getRetry(audioDocument, changes).changes);
  assert.deepEqual(audioDocument.regions.map(({ transcript }) => transcript), ["ann one bo two"]);
});

test("addExpectedFields keeps the texts that a resolution was shown with", () => {
  const audioDocument = createDocument();
  const [region] = audioDocument.regions;
  const [change] = getRetry(audioDocument, CUTS.delete([region])).changes;
  region.transcript = "saved later";
  assert.equal(addExpectedFields(audioDocument, change).expected?.transcript, "");
});
