/** Shows each rejected edit beside what is saved, with each button under the version that it keeps. */

import { changesBounds, getAffectedFields } from "./changes.mjs";
import { listResolutions } from "./conflicts.mjs";

/** @import { Answers, AudioDocument, Bounds, Change, Fields, Region } from "./changes.mjs" */
/** @import { Conflict, Resolution } from "./conflicts.mjs" */
/** @import { Project } from "./project.mjs" */

/**
 * @typedef {object} Options
 * @property {{ key: string, text: string, options: string[][] }[]} questions Each option starts with its value and label.
 * @property {string} cantTell The value of the answer "Can't tell".
 * @property {(ms: number) => string} formatTimestamp
 * @property {(message: string) => void} onResolved
 */

const DELETED_HEADING = "This edit cannot be saved, because its recording has been deleted.";
const FIELD_LABELS = { speaker: "Speaker", transcript: "Transcript", note: "Note" };
const RESOLUTION_LABELS = { overwrite: "Use mine", join: "Keep both", restore: "Restore the span", retry: "Try again" };

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * @param {string} title
 * @param {string[]} lines
 * @param {HTMLElement[]} buttons
 */
function createVersion(title, lines, buttons) {
  const paragraphs = lines.map((line) => createElement("p", "", line));
  return createElement("div", "version", createElement("b", "", title), ...paragraphs, createElement("div", "row", ...buttons));
}

export class ConflictPanel {
  #container;
  #project;
  #options;
  #renderedState = "";

  /**
   * @param {HTMLElement} container
   * @param {Project} project
   * @param {Options} options
   */
  constructor(container, project, options) {
    this.#container = container;
    this.#project = project;
    this.#options = options;
  }

  render() {
    const cards = this.#project.conflicts.map((conflict) => {
      const audioDocument = this.#project.getDocument(conflict.edit.document);
      const heading = createElement("p", "", audioDocument ? `${audioDocument.name}: ${conflict.message}` : DELETED_HEADING);
      const body = audioDocument ? this.#createComparison(conflict, audioDocument) : [this.#createOrphanedVersion(conflict)];
      const card = createElement("div", "conflict", heading, ...body);
      card.dataset.id = conflict.id;
      return card;
    });
    // Replacing unchanged elements would drop the focus and any text selection.
    const state = cards.map((card) => card.outerHTML).join("");
    if (state === this.#renderedState) return;
    this.#renderedState = state;
    this.#container.hidden = !cards.length;
    this.#container.replaceChildren(...cards);
  }

  /**
   * @param {Conflict} conflict
   * @param {AudioDocument} audioDocument
   */
  #createComparison(conflict, audioDocument) {
    const { edit } = conflict;
    const { regions, resolutions } = listResolutions(conflict, audioDocument);
    const retry = resolutions.find(({ kind }) => kind === "retry");
    const ownLines = this.#formatChanges((retry ?? edit).changes);
    const deletedLines = retry?.deletedFields?.flatMap((fields) => this.#formatValues({ fields })) ?? [];
    if (deletedLines.length) ownLines.push("This also deletes:", ...deletedLines);
    if (!resolutions.length) ownLines.push("This edit cannot be made now.");
    const savedLines = regions.flatMap((region) => {
      const values = changesBounds(edit) ? selectFilledValues(region) : selectEditedValues(region, edit.changes[0]);
      return [this.#formatBounds(region.place), ...this.#formatValues(values)];
    });
    /** @param {Resolution} resolution */
    const createResolutionButton = ({ kind, changes }) => {
      const label = deletedLines.length ? "Use mine and delete this text" : RESOLUTION_LABELS[kind];
      const target = !retry && regions.length > 1 ? ` for ${this.#formatBounds(/** @type {Bounds} */ (changes[0].after))}` : "";
      return this.#createButton(label + target, conflict, changes, "");
    };
    const ownButtons = resolutions.filter(({ kind }) => kind !== "join").map(createResolutionButton);
    const joinButtons = resolutions.filter(({ kind }) => kind === "join").map(createResolutionButton);
    const keepButton = this.#createButton("Keep saved", conflict, [], "Your edit was discarded. Undo brings it back.");
    const versions = createElement(
      "div",
      "versions",
      createVersion("Yours, not saved", ownLines, ownButtons),
      createVersion("Saved now", regions.length ? savedLines : ["There is no span here."], [keepButton]),
    );
    return joinButtons.length ? [versions, createElement("div", "row", ...joinButtons)] : [versions];
  }

  /**
   * Return the version for an edit whose document has been deleted.
   * @param {Conflict} conflict
   */
  #createOrphanedVersion(conflict) {
    const lines = [...this.#formatChanges(conflict.edit.changes), "Copy any text that you need first."];
    return createVersion("Yours, not saved", lines, [this.#createButton("Discard permanently", conflict, [], "")]);
  }

  /**
   * @param {string} label
   * @param {Conflict} conflict
   * @param {Change[]} changes
   * @param {string} message Shown after the click.
   */
  #createButton(label, conflict, changes, message) {
    const button = createElement("button", "", label);
    button.onclick = ({ detail: clickCount }) => {
      // The second click of a double click would resolve the next conflict.
      if (clickCount > 1) return;
      this.#project.resolveConflict(conflict, changes);
      this.#options.onResolved(message);
    };
    return button;
  }

  /** @param {Change[]} changes */
  #formatChanges(changes) {
    return changes.flatMap((change) => [this.#formatChange(change), ...this.#formatValues(change)]);
  }

  /** @param {Bounds} bounds */
  #formatBounds([, startMs, endMs]) {
    return `${this.#options.formatTimestamp(startMs)} to ${this.#options.formatTimestamp(endMs)}`;
  }

  /** @param {Change} change */
  #formatChange(change) {
    const [before, after] = [change.before, change.after].map((bounds) => bounds && this.#formatBounds(bounds));
    if (!before) return `Add ${after}`;
    if (!after) return `Delete ${before}`;
    return changesBounds({ changes: [change] }) ? `Change ${before} into ${after}` : before;
  }

  /** @param {{ fields?: Fields, answers?: Answers }} values */
  #formatValues({ fields = {}, answers = {} }) {
    const { questions, cantTell } = this.#options;
    const fieldLines = Object.entries(fields).map(
      ([name, text]) => `${FIELD_LABELS[/** @type {keyof Fields} */ (name)]}: ${text || "(empty)"}`,
    );
    const answerLines = Object.entries(answers).map(([key, answer]) => {
      const question = questions.find((candidate) => candidate.key === key);
      const option = [...(question?.options ?? []), [cantTell, "Can't tell"]].find(([value]) => value === answer);
      return `${question?.text ?? key} ${option?.[1] ?? answer ?? "(no answer)"}`;
    });
    return [...fieldLines, ...answerLines];
  }
}

/** @param {Region} region */
function selectFilledValues({ speaker, transcript, note, answers }) {
  return { fields: Object.fromEntries(Object.entries({ speaker, transcript, note }).filter(([, text]) => text)), answers };
}

/**
 * Return the values of `region` that `change` would overwrite.
 * @param {Region} region
 * @param {Change} change
 */
function selectEditedValues(region, change) {
  const answers = Object.keys(change.answers ?? {}).map((key) => [key, region.answers[key] ?? null]);
  return { fields: getAffectedFields(region, change), answers: Object.fromEntries(answers) };
}
