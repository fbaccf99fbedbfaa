/** The model's proposals for empty transcripts. They exist only in this page, until an edit saves one. */

import { requestJson } from "../http.mjs";

/** @import { AudioDocument, Region } from "./changes.mjs" */
/** @typedef {{ document: AudioDocument, region: Region }} Selection */
/** @typedef {{ state: "absent" | "pending" | "proposed" | "empty" | "edited" | "failed", text?: string, error?: string }} Proposal */

// The first request waits for the model's download.
const TIMEOUT_MS = 30 * 60_000;

/** @param {Selection} selection */
function buildPath({ document, region }) {
  const [channel, startMs, endMs] = region.place;
  return `${document.key}/${channel}/${startMs}-${endMs}/transcript`;
}

export class TranscriptProposals {
  /** @type {Map<string, Proposal>} */
  #proposals = new Map();
  /** @type {string[]} */
  #queuedPaths = [];
  #isFetching = false;
  #url;
  #onChange;

  /**
   * @param {string} url
   * @param {() => void} onChange Called when a proposal has arrived or failed.
   * @param {string | null} [downloadSize] What the server downloads for the first proposal, such as "970 MB".
   */
  constructor(url, onChange, downloadSize = null) {
    this.downloadSize = downloadSize;
    this.#url = url;
    this.#onChange = onChange;
  }

  /**
   * @param {Selection} selection
   * @returns {Proposal}
   */
  get(selection) {
    const path = buildPath(selection);
    if (selection.region.transcript) return { state: "edited" };
    return this.#proposals.get(path) ?? { state: this.#queuedPaths.includes(path) ? "pending" : "absent" };
  }

  /**
   * Stop proposing for `selection`, whose field the annotator has changed.
   * @param {Selection} selection
   */
  dismiss(selection) {
    this.#proposals.set(buildPath(selection), { state: "edited" });
  }

  /**
   * Fetch the missing proposals of `selections` in order, in place of any that are still queued.
   * @param {Selection[]} selections
   */
  async request(selections) {
    const paths = selections.filter(({ region }) => !region.transcript).map(buildPath);
    this.#queuedPaths = paths.filter((path) => !this.#proposals.has(path));
    if (this.#isFetching) return;
    this.#isFetching = true;
    for (let path; (path = this.#queuedPaths.shift()); ) {
      if (!this.#proposals.has(path)) await this.#fetchProposal(path);
    }
    this.#isFetching = false;
  }

  /**
   * Fetch the proposal of `selection` again.
   * @param {Selection} selection
   */
  retry(selection) {
    this.#proposals.delete(buildPath(selection));
    return this.request([selection]);
  }

  /** Stop fetching, and stop calling `onChange`. */
  close() {
    this.#queuedPaths = [];
    this.#onChange = () => {};
  }

  /** @param {string} path */
  async #fetchProposal(path) {
    this.#proposals.set(path, { state: "pending" });
    const result = await requestJson(`${this.#url}/${path}`, undefined, TIMEOUT_MS);
    if (result.kind === "ok") this.downloadSize = null;
    if (this.#proposals.get(path)?.state !== "pending") return;
    if (result.kind === "ok") {
      this.#proposals.set(path, { state: result.body.text ? "proposed" : "empty", text: result.body.text });
    } else {
      this.#proposals.set(path, { state: "failed", error: result.message ?? "No connection." });
      this.#queuedPaths = [];
    }
    this.#onChange();
  }
}

/**
 * Return the note below the transcript's field, and the label of the button beside it, which may be empty.
 * @param {Proposal} proposal
 * @param {string | null} downloadSize
 * @returns {[note: string, buttonLabel: string]}
 */
export function describeProposal({ state, error }, downloadSize) {
  if (state === "proposed") return ["This transcript is the model's proposal. It is saved once you accept or edit it.", "Accept"];
  if (state === "pending") return [downloadSize ? `Downloading the transcription model (${downloadSize})…` : "Transcribing…", ""];
  if (state === "empty") return ["The model recognised no words.", ""];
  if (state === "failed") return [`No transcript is proposed. ${error}`, "Try again"];
  if (state === "edited") return ["", ""];
  return ["", downloadSize ? `Propose a transcript (downloads a ${downloadSize} model)` : "Propose a transcript"];
}
