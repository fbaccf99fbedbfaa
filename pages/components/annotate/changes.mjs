/** Changes to a document's regions, in the format of ser/workflows/annotation/edits.py. */

/**
 * @typedef {[channel: number, startMs: number, endMs: number]} Bounds
 * @typedef {"speaker" | "transcript" | "note"} FieldName
 * @typedef {Partial<Record<FieldName, string>>} Fields
 * @typedef {Record<string, string | null>} Answers
 * @typedef {Record<FieldName, string> & { place: Bounds, answers: Answers }} Region
 * @typedef {{ key: string, name: string, regions: Region[], defaults?: Fields }} AudioDocument
 * @typedef {{ id: string, document: string, changes: Change[], assisted: boolean }} Edit
 *
 * @typedef {object} Change
 * @property {Bounds | null} [before] Absent if the region is created.
 * @property {Bounds | null} [after] Absent if the region is deleted.
 * @property {Bounds} [like] The region whose stored labels a new one copies.
 * @property {Fields} [fields]
 * @property {Fields} [expected] The texts that the annotator saw. The server overwrites or deletes no others.
 * @property {Answers} [answers]
 */

/** @type {FieldName[]} */
export const FIELDS = ["speaker", "transcript", "note"];

/**
 * @param {Bounds | null} [first]
 * @param {Bounds | null} [second]
 */
export function areBoundsEqual(first, second) {
  return first?.join() === second?.join();
}

/**
 * Return whether `edit` creates, moves or deletes a region.
 * @param {Pick<Edit, "changes">} edit
 */
export function changesBounds({ changes }) {
  return changes.some(({ before, after }) => !areBoundsEqual(before, after));
}

/**
 * @param {AudioDocument} audioDocument
 * @param {Bounds | null} [bounds]
 */
export function findRegion({ regions }, bounds) {
  return regions.find(({ place }) => areBoundsEqual(place, bounds));
}

/**
 * Return the region that `change` names or, if there is none, those that overlap it.
 * @param {AudioDocument} audioDocument
 * @param {Change} change
 */
export function findAffectedRegions(audioDocument, { before, after }) {
  const bounds = /** @type {Bounds} */ (before ?? after);
  const exactMatch = findRegion(audioDocument, bounds);
  if (exactMatch) return [exactMatch];
  const [channel, startMs, endMs] = bounds;
  return audioDocument.regions.filter(({ place }) => place[0] === channel && place[1] < endMs && place[2] > startMs);
}

/**
 * Return the texts of `region` that `change` overwrites or deletes.
 * @param {Region} region
 * @param {Change} change
 * @returns {Fields}
 */
export function getAffectedFields(region, { after, fields = {} }) {
  return Object.fromEntries(FIELDS.filter((name) => !after || name in fields).map((name) => [name, region[name]]));
}

/**
 * Return `change` with `expected` set to the texts that `audioDocument` has now, unless `change` already has it.
 * @param {AudioDocument} audioDocument
 * @param {Change} change
 * @returns {Change}
 */
export function addExpectedFields(audioDocument, change) {
  const region = findRegion(audioDocument, change.before);
  return region ? { expected: getAffectedFields(region, change), ...change } : change;
}

/**
 * @param {Region} region
 * @param {Bounds} bounds
 */
function computeOverlapMs({ place }, [, startMs, endMs]) {
  return Math.min(place[2], endMs) - Math.max(place[1], startMs);
}

/**
 * Apply `change` to `audioDocument` in place, and return its inverse.
 * @param {AudioDocument} audioDocument
 * @param {Change} change
 * @returns {Change}
 */
export function applyChange(audioDocument, change) {
  const { before = null, after = null, fields = {}, answers = {} } = change;
  const existingRegion = findRegion(audioDocument, before);
  const place = /** @type {Bounds} */ (after ?? before);
  // The server also applies a change to a region that was nudged away from `before`, so the inverse must restore
  // the `expected` texts and that region's answers.
  const initialFields = { speaker: "", transcript: "", note: "", ...audioDocument.defaults, ...change.expected };
  const nudgedRegions = before && !existingRegion ? findAffectedRegions(audioDocument, change) : [];
  const initialAnswers = nudgedRegions.toSorted((a, b) => computeOverlapMs(b, place) - computeOverlapMs(a, place))[0]?.answers;
  const region = existingRegion ?? { place, answers: { ...initialAnswers }, ...initialFields };
  /** @type {Change} */
  const inverse = { before: after, after: before };
  if (before) {
    const questionKeys = Object.keys(after ? answers : region.answers);
    inverse.fields = getAffectedFields(region, change);
    inverse.answers = Object.fromEntries(questionKeys.map((key) => [key, region.answers[key] ?? null]));
  }
  Object.assign(region, fields, { place, answers: { ...region.answers, ...answers } });
  if (after) inverse.expected = getAffectedFields(region, inverse);
  const regions = before ? audioDocument.regions : [...audioDocument.regions, region];
  audioDocument.regions = regions.filter((other) => after || other !== region).sort((a, b) => a.place[1] - b.place[1]);
  return inverse;
}
