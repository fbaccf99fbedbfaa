/** The ways to resolve an edit that the server has rejected. */

import {
  addExpectedFields,
  areBoundsEqual,
  changesBounds,
  FIELDS,
  findAffectedRegions,
  findRegion,
  getAffectedFields,
} from "./changes.mjs";

/** @import { AudioDocument, Bounds, Change, Edit, FieldName, Fields, Region } from "./changes.mjs" */

/**
 * @typedef {{ id: string, message: string, status: number, edit: Edit }} Conflict
 *
 * @typedef {object} Resolution
 * @property {"overwrite" | "join" | "restore" | "retry"} kind
 * @property {Change[]} changes Their `expected` texts are those of the regions that are listed with them.
 * @property {Fields[]} [deletedFields] The texts that a retry deletes, and that were saved after the edit was made.
 */

const JOINABLE_FIELDS = /** @type {const} */ (["transcript", "note"]);
// The response to a cut of a span that another annotator has labelled.
const HTTP_LOCKED = 423;

/**
 * Return the saved regions that the rejected edit concerns, and the ways to save that edit.
 * @param {Pick<Conflict, "edit" | "status">} conflict
 * @param {AudioDocument} audioDocument
 * @returns {{ regions: Region[], resolutions: Resolution[] }}
 */
export function listResolutions({ edit, status }, audioDocument) {
  const { changes } = edit;
  const affectedRegions = changes.flatMap((change) => findAffectedRegions(audioDocument, change));
  const regions = audioDocument.regions.filter((region) => affectedRegions.includes(region));
  if (changesBounds(edit)) {
    const canRetry = status !== HTTP_LOCKED && changes.every((change) => canApplyBounds(audioDocument, change));
    return { regions, resolutions: canRetry ? [createRetry(audioDocument, changes)] : [] };
  }
  const [change] = changes;
  if (!regions.length) return { regions, resolutions: [{ kind: "restore", changes: [{ ...change, before: null }] }] };
  return { regions, resolutions: regions.flatMap((region) => listRegionResolutions(change, region)) };
}

/**
 * Return the `name` texts of `regions` as one text, in chronological order.
 * @param {Region[]} regions
 * @param {FieldName} name
 */
function joinTexts(regions, name) {
  const sortedRegions = regions.toSorted((first, second) => first.place[1] - second.place[1]);
  return sortedRegions.map((region) => region[name]).filter(Boolean).join(" ");
}

/**
 * Return whether the region that `change` alters exists, and no other region has its new bounds.
 * @param {AudioDocument} audioDocument
 * @param {Change} change
 */
function canApplyBounds(audioDocument, { before, after }) {
  return (!before || Boolean(findRegion(audioDocument, before))) && !findRegion(audioDocument, after);
}

/**
 * Return a retry of the cut `changes`. Their `fields` were derived from their `expected` texts, so each field whose
 * texts have changed since is derived again from `audioDocument`.
 * @param {AudioDocument} audioDocument
 * @param {Change[]} changes
 * @returns {Resolution}
 */
function createRetry(audioDocument, changes) {
  const sources = changes.flatMap((change) => {
    const region = findRegion(audioDocument, change.before);
    if (!region) return [];
    const affectedFields = getAffectedFields(region, change);
    const staleNames = FIELDS.filter((name) => name in affectedFields && region[name] !== (change.expected?.[name] ?? ""));
    return [{ change, region, staleNames }];
  });
  const survivor = sources.find(({ change }) => change.after);
  const sourceRegions = sources.map(({ region }) => region);
  const fields = { ...survivor?.change.fields };
  for (const name of sources.flatMap(({ staleNames }) => staleNames)) {
    if (name === "speaker") delete fields.speaker;
    else fields[name] = joinTexts(sourceRegions, name);
  }
  const deletedFields = sources.flatMap(({ region, staleNames }) => {
    const deletedNames = staleNames.filter((name) => !survivor || (name === "speaker" && region.speaker !== survivor.region.speaker));
    return deletedNames.filter((name) => region[name]).map((name) => ({ [name]: region[name] }));
  });
  const rebasedChanges = changes.map((change) => {
    const rebasedChange = change === survivor?.change ? { ...change, fields } : { ...change };
    delete rebasedChange.expected;
    return addExpectedFields(audioDocument, rebasedChange);
  });
  return { kind: "retry", changes: rebasedChanges, deletedFields };
}

/**
 * Return whether `later` is the annotator's own revision of the text that `earlier` sets.
 * @param {Edit} later
 * @param {Edit} earlier
 */
export function isRevisionOf(later, earlier) {
  if (later.document !== earlier.document || changesBounds(later) || changesBounds(earlier)) return false;
  const [{ before, expected }] = later.changes;
  const [{ after, fields, answers = {} }] = earlier.changes;
  const isSameText = JSON.stringify(fields) === JSON.stringify(expected);
  return areBoundsEqual(before, after) && isSameText && !Object.keys(answers).length;
}

/**
 * @param {Change} change
 * @param {Region} region
 * @returns {Resolution[]}
 */
function listRegionResolutions({ fields = {}, answers = {} }, region) {
  const change = { before: region.place, after: region.place, fields, answers };
  const expected = getAffectedFields(region, change);
  /** @type {Resolution[]} */
  const resolutions = [{ kind: "overwrite", changes: [{ ...change, expected }] }];
  const names = JOINABLE_FIELDS.filter((name) => fields[name] && region[name] && fields[name] !== region[name]);
  if (names.length) {
    const joinedFields = Object.fromEntries(names.map((name) => [name, `${region[name]} ${fields[name]}`]));
    resolutions.push({ kind: "join", changes: [{ ...change, expected, fields: { ...fields, ...joinedFields } }] });
  }
  return resolutions;
}
