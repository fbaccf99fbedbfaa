import assert from "node:assert/strict";
import { test } from "node:test";

import { applyChange } from "../../pages/components/annotate/changes.mjs";
import { listResolutions } from "../../pages/components/annotate/conflicts.mjs";
import { Project } from "../../pages/components/annotate/project.mjs";
import { mockBrowser, respondOffline, waitForRequests } from "./environment.mjs";

/** @import { AudioDocument, Bounds, Change, Region } from "../../pages/components/annotate/changes.mjs" */

/** @type {Bounds} */
const WHOLE = [0, 1000, 4000];
/** @type {Bounds} */
const LEFT = [0, 1000, 2500];
/** @type {Bounds} */
const RIGHT = [0, 2500, 4000];

/**
 * @param {Bounds} place
 * @returns {Region}
 */
function createRegion(place, transcript = "") {
  return { place, transcript, speaker: "", note: "", answers: {} };
}

/**
 * @param {Region[]} regions
 * @returns {AudioDocument}
 */
function createDocument(...regions) {
  return { key: "r1", name: "talk.wav", regions };
}

/** @param {Change[]} changes */
function createConflict(...changes) {
  return { status: 400, edit: { id: "1", document: "r1", changes, assisted: false } };
}

/**
 * @param {AudioDocument[]} documents
 * @returns {import("./environment.mjs").Responder}
 */
function createResponder(documents, error = "") {
  return (_url, payload) => (payload && error ? Response.json({ error }, { status: 400 }) : Response.json(payload ? {} : documents));
}

async function openProject() {
  /** @type {string[]} */
  const deletedKeys = [];
  const project = new Project("/annotation/1", {
    onChange() {},
    onStatus() {},
    onRejected() {},
    onDenied() {},
    onDeleted: (key) => deletedKeys.push(key),
    isEditing: () => false,
  });
  await waitForRequests();
  return { project, deletedKeys };
}

/**
 * @param {Project} project
 * @param {string} transcript
 */
function setTranscript(project, transcript) {
  project.applyEdit(project.documents[0], [{ before: WHOLE, after: WHOLE, fields: { transcript } }], false);
}

test("applyChange returns the inverse of each kind of change", () => {
  /** @type {Change[]} */
  const changes = [
    { before: WHOLE, after: WHOLE, fields: { transcript: "new" } },
    { before: WHOLE, after: LEFT },
    { before: WHOLE },
    { after: RIGHT, fields: { note: "new" } },
  ];
  for (const change of changes) {
    const audioDocument = createDocument(createRegion(WHOLE, "old"));
    const inverse = applyChange(audioDocument, change);
    assert.notDeepEqual(audioDocument, createDocument(createRegion(WHOLE, "old")));
    applyChange(audioDocument, inverse);
    assert.deepEqual(audioDocument, createDocument(createRegion(WHOLE, "old")));
  }
});

test("a deletion names every text that the annotator saw", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = createResponder([createDocument(createRegion(WHOLE, "old"))]);
  const { project } = await openProject();
  project.applyEdit(project.documents[0], [{ before: WHOLE }], false);
  await waitForRequests();
  assert.deepEqual(browser.acknowledged[0].changes[0].expected, { speaker: "", transcript: "old", note: "" });
});

test("a rejected text stays unsaved across a reload until it is resolved", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = createResponder([createDocument(createRegion(WHOLE))]);
  const { project: closedProject } = await openProject();
  const savedDocuments = [createDocument(createRegion(WHOLE, "theirs"))];
  browser.respond = createResponder(savedDocuments, "Changed.");
  setTranscript(closedProject, "mi");
  setTranscript(closedProject, "mine");
  await waitForRequests();
  closedProject.close();

  const { project } = await openProject();
  assert.equal(project.status, "Not saved: 1 edit needs your choice");
  const [conflict] = project.conflicts;
  const { resolutions } = listResolutions(conflict, project.documents[0]);
  assert.deepEqual(resolutions.map(({ kind }) => kind), ["overwrite", "join"]);
  browser.respond = createResponder(savedDocuments);
  project.resolveConflict(conflict, resolutions[1].changes);
  assert.equal(project.status, "Saving…");
  await waitForRequests();
  const [{ fields, expected }] = browser.acknowledged[0].changes;
  assert.deepEqual(fields, { transcript: "theirs mine" });
  assert.deepEqual(expected, { transcript: "theirs" });
  assert.equal(project.status, "Saved");
});

test("undo restores a discarded edit after a reload, and redo discards it again", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = createResponder([createDocument(createRegion(WHOLE, "theirs"))], "Changed.");
  const { project: closedProject } = await openProject();
  setTranscript(closedProject, "mine");
  await waitForRequests();
  const [conflict] = closedProject.conflicts;
  closedProject.resolveConflict(conflict, []);
  closedProject.close();

  const { project } = await openProject();
  assert.equal(project.status, "Saved");
  project.revertEdit("undoStack", "redoStack");
  assert.deepEqual(project.conflicts, [conflict]);
  project.revertEdit("redoStack", "undoStack");
  assert.equal(project.status, "Saved");
});

test("applyChange inverts an undo on a span that was nudged", () => {
  const undo = { before: WHOLE, after: WHOLE, fields: { transcript: "old" }, expected: { transcript: "new" } };
  const redo = applyChange(createDocument(createRegion([0, 1100, 4000], "new")), undo);
  assert.deepEqual(redo.fields, { transcript: "new" });
});

test("applyChange restores the answers of a span that was nudged", () => {
  const neighbour = { ...createRegion([0, 0, 1100]), answers: { emotion: "happy" } };
  const nudged = { ...createRegion([0, 1100, 4000]), answers: { emotion: "sad" } };
  const undo = { before: WHOLE, after: WHOLE, answers: { emotion: null } };
  assert.deepEqual(applyChange(createDocument(neighbour, nudged), undo).answers, { emotion: "sad" });
});

test("the status does not promise to keep what the browser cannot store", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = createResponder([createDocument(createRegion(WHOLE))]);
  const { project } = await openProject();
  Object.assign(browser, { respond: respondOffline, isStorageFull: true });
  setTranscript(project, "mine");
  await waitForRequests();
  assert.equal(project.status, "Not saved yet. No connection. Keep this page open.");
});

test("a closed project still sends its last edit", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = createResponder([createDocument(createRegion(WHOLE))]);
  const { project } = await openProject();
  setTranscript(project, "mine");
  project.close();
  await waitForRequests();
  assert.equal(browser.acknowledged.length, 1);
});

test("a deleted document is removed with the texts in its undo history", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = createResponder([createDocument(createRegion(WHOLE))]);
  const { project, deletedKeys } = await openProject();
  setTranscript(project, "private");
  await waitForRequests();
  assert.match(JSON.stringify(browser.storedItems), /private/);
  browser.respond = createResponder([]);
  await project.refresh("r1");
  assert.deepEqual(deletedKeys, ["r1"]);
  assert.deepEqual(project.documents, []);
  assert.doesNotMatch(JSON.stringify(browser.storedItems), /private/);
});

test("listResolutions offers each part of a span that was split", () => {
  const conflict = createConflict({ before: WHOLE, after: WHOLE, answers: { emotion: "sad" } });
  const audioDocument = createDocument(createRegion(LEFT), createRegion(RIGHT), createRegion([0, 4000, 5000]));
  const { resolutions } = listResolutions(conflict, audioDocument);
  assert.deepEqual(resolutions.map(({ changes }) => changes[0].after), [LEFT, RIGHT]);
});

test("listResolutions offers to restore a span that was deleted", () => {
  const conflict = createConflict({ before: WHOLE, after: WHOLE, fields: { note: "mine" } });
  const [{ changes }] = listResolutions(conflict, createDocument()).resolutions;
  assert.deepEqual(changes, [{ before: null, after: WHOLE, fields: { note: "mine" } }]);
});

test("listResolutions offers to retry a cut only while its spans exist", () => {
  const conflict = createConflict({ after: RIGHT }, { before: WHOLE, after: LEFT });
  assert.equal(listResolutions(conflict, createDocument(createRegion(WHOLE))).resolutions.length, 1);
  assert.equal(listResolutions(conflict, createDocument(createRegion([0, 1000, 3000]))).resolutions.length, 0);
});

test("listResolutions offers no retry of a cut that another annotator's label blocks", () => {
  const conflict = { ...createConflict({ before: WHOLE }), status: 423 };
  assert.deepEqual(listResolutions(conflict, createDocument(createRegion(WHOLE))).resolutions, []);
});
