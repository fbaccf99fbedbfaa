/** The annotator's copy of a project's documents. An edit changes the copy at once, and is then sent to the server. */

import { requestJson } from "../http.mjs";
import { Outbox } from "../outbox.mjs";
import { EntryStore, readJson, writeJson } from "../storage.mjs";
import { addExpectedFields, applyChange } from "./changes.mjs";
import { isRevisionOf } from "./conflicts.mjs";

/** @import { AudioDocument, Change, Edit } from "./changes.mjs" */
/** @import { Conflict } from "./conflicts.mjs" */

/** @typedef {Edit & { discardedConflict?: Conflict }} HistoryEntry An edit, or the discarding of a conflict. */

const MAX_UNDO_STEPS = 500;

/**
 * @typedef {object} Handlers
 * @property {() => void} onChange Called when `documents` has taken in the server's state.
 * @property {() => void} onStatus Called when `status` or `conflicts` may have changed.
 * @property {(message: string, edit: Edit) => void} onRejected
 * @property {(key: string) => void} onDeleted Called when a document has been removed from `documents`.
 * @property {(message: string) => void} onDenied
 * @property {() => boolean} isEditing Whether the annotator is typing or dragging, so that regions must not change.
 */

export class Project {
  /** @type {AudioDocument[]} */
  documents = [];
  /** @type {HistoryEntry[]} */
  undoStack;
  /** @type {HistoryEntry[]} */
  redoStack = [];
  #url;
  #handlers;
  /** @type {Outbox<Edit>} */
  #outbox;
  /** @type {EntryStore<Conflict>} */
  #conflicts;
  /**
   * The conflicts that existed when all documents were last loaded, or null before the first load. For any other
   * conflict, `documents` may still show the rejected edit as if it were saved.
   * @type {string[] | null}
   */
  #loadedConflictIds = null;
  #editCount = 0;
  #isRefreshing = false;
  #isClosed = false;

  /**
   * @param {string} url
   * @param {Handlers} handlers
   */
  constructor(url, handlers) {
    this.#url = url;
    this.#handlers = handlers;
    this.undoStack = readJson(`${url}/undo`) ?? [];
    this.#conflicts = new EntryStore(`${url}/conflicts/`);
    this.#outbox = new Outbox(`${url}/edits`, {
      onChange: () => this.#handleOutboxChange(),
      onRejected: (message, edit, id, status) => this.#addConflict({ id, message, status, edit }),
      onDenied: (message) => this.#isClosed || handlers.onDenied(message),
    });
    queueMicrotask(() => this.#outbox.flush());
  }

  /** The text that tells the annotator whether every edit is on the server. */
  get status() {
    const { size, failure } = this.#outbox;
    const conflictCount = this.#conflicts.ids.length;
    if (size && failure) {
      const advice = this.hasVolatileEdits ? "Keep this page open." : "Your edits are kept.";
      return `Not saved yet. ${failure.message ?? "No connection."} ${advice}`;
    }
    if (size) return "Saving…";
    if (conflictCount) return `Not saved: ${conflictCount} ${conflictCount === 1 ? "edit needs" : "edits need"} your choice`;
    return this.#loadedConflictIds ? "Saved" : "Loading…";
  }

  get hasUnsavedEdits() {
    return this.#outbox.size > 0 || this.#conflicts.ids.length > 0;
  }

  /** Whether closing the page would lose an edit, because the browser could not store it. */
  get hasVolatileEdits() {
    return this.#outbox.hasVolatileEntries || this.#conflicts.hasVolatileEntries;
  }

  /** The rejected edits that can be compared with `documents`, oldest first. */
  get conflicts() {
    return (this.#loadedConflictIds ?? []).flatMap((id) => this.#conflicts.get(id) ?? []);
  }

  get #isStale() {
    const loadedIds = this.#loadedConflictIds;
    return !loadedIds || this.#conflicts.ids.some((id) => !loadedIds.includes(id));
  }

  /** @param {string} key */
  getDocument(key) {
    return this.documents.find((audioDocument) => audioDocument.key === key);
  }

  /**
   * Take in others' changes to the document `key`, or to all documents. Unsent edits are never overwritten.
   * @param {string} [key]
   */
  async refresh(key) {
    const canUpdate = () => !this.#outbox.size && !this.#handlers.isEditing();
    if (!canUpdate()) return key && this.verifyDocument(key);
    if (this.#isRefreshing) return;
    const onlyKey = this.#isStale ? undefined : key;
    const editCount = this.#editCount;
    const conflictIds = this.#conflicts.ids;
    this.#isRefreshing = true;
    /** @type {AudioDocument[] | undefined} */
    const documents = await this.#fetchJson(onlyKey ? `documents/${onlyKey}` : "documents");
    this.#isRefreshing = false;
    if (!documents) return;
    if (onlyKey && !documents.length) return this.#removeDocument(onlyKey);
    if (editCount !== this.#editCount || !canUpdate()) return;
    if (onlyKey) {
      Object.assign(this.getDocument(onlyKey) ?? {}, documents[0]);
    } else {
      this.#loadedConflictIds = conflictIds;
      this.#replaceDocuments(documents);
    }
    this.#handlers.onChange();
    this.#handlers.onStatus();
  }

  /**
   * Remove the document `key` if the server no longer has it.
   * @param {string} key
   */
  async verifyDocument(key) {
    const body = await this.#fetchJson(`documents/${key}/exists`);
    if (body?.exists === false) this.#removeDocument(key);
  }

  /**
   * @param {AudioDocument} audioDocument
   * @param {Change[]} changes
   * @param {boolean} assisted Whether the model's suggestion was in view.
   */
  applyEdit(audioDocument, changes, assisted) {
    const conditionalChanges = changes.map((change) => addExpectedFields(audioDocument, change));
    this.#pushUndoEntry(this.#sendEdit(audioDocument, conditionalChanges, assisted));
  }

  /**
   * Apply the last edit of the stack `source`, push its inverse onto `target`, and return the edit.
   * @param {"undoStack" | "redoStack"} source
   * @param {"undoStack" | "redoStack"} target
   */
  revertEdit(source, target) {
    const edit = this[source].pop();
    const audioDocument = edit && this.getDocument(edit.document);
    if (edit?.discardedConflict) {
      this[target].push(edit);
      if (source === "undoStack") this.#restoreConflict(edit.discardedConflict);
      else this.#conflicts.delete(edit.discardedConflict.id);
      this.#handlers.onStatus();
    } else if (audioDocument) {
      this[target].push(this.#sendEdit(audioDocument, edit.changes, edit.assisted));
    }
    this.#saveUndoStack();
    return edit;
  }

  /**
   * Replace the rejected edit with `changes`, or discard it if there are none. Either can be undone.
   * @param {Conflict} conflict
   * @param {Change[]} changes
   */
  resolveConflict(conflict, changes) {
    const { id, edit } = conflict;
    const audioDocument = this.getDocument(edit.document);
    if (changes.length && audioDocument) this.applyEdit(audioDocument, changes, edit.assisted);
    else if (audioDocument) this.#pushUndoEntry({ ...edit, changes: [], discardedConflict: conflict });
    this.#conflicts.delete(id);
    this.#handlers.onStatus();
  }

  /** Stop calling the handlers. Queued edits are still sent. */
  close() {
    this.#isClosed = true;
    if (!this.#outbox.size) this.#outbox.close();
  }

  /**
   * Return the inverse edit.
   * @param {AudioDocument} audioDocument
   * @param {Change[]} changes
   * @param {boolean} assisted
   * @returns {Edit}
   */
  #sendEdit(audioDocument, changes, assisted) {
    const edit = { id: `${Date.now()}-${this.#editCount++}`, document: audioDocument.key, changes, assisted };
    const inverseChanges = changes.map((change) => applyChange(audioDocument, change)).reverse();
    this.#outbox.send(edit);
    this.#handlers.onStatus();
    return { ...edit, changes: inverseChanges };
  }

  /** @param {HistoryEntry} entry */
  #pushUndoEntry(entry) {
    this.undoStack = [...this.undoStack, entry].slice(-MAX_UNDO_STEPS);
    this.redoStack = [];
    this.#saveUndoStack();
  }

  /** @param {Conflict} conflict */
  #restoreConflict(conflict) {
    this.#conflicts.set(conflict.id, conflict);
    this.#loadedConflictIds &&= [...new Set([...this.#loadedConflictIds, conflict.id])].sort();
  }

  #handleOutboxChange() {
    if (this.#isClosed) return this.close();
    if (this.#isStale) void this.refresh();
    this.#handlers.onStatus();
  }

  /** @param {Conflict} conflict */
  #addConflict(conflict) {
    const { id, message, edit } = conflict;
    const revisedIds = this.#conflicts.ids.filter((otherId) => {
      const other = this.#conflicts.get(otherId);
      return other && otherId !== id && isRevisionOf(edit, other.edit);
    });
    this.#conflicts.set(id, conflict);
    for (const revisedId of revisedIds) this.#conflicts.delete(revisedId);
    this.#removeFromHistory((other) => other.id === edit.id);
    if (!this.#isClosed) this.#handlers.onRejected(message, edit);
  }

  /** @param {AudioDocument[]} documents */
  #replaceDocuments(documents) {
    // The editor compares documents by identity.
    const previousByKey = new Map(this.documents.map((audioDocument) => [audioDocument.key, audioDocument]));
    this.documents = documents.map((loaded) => Object.assign(previousByKey.get(loaded.key) ?? loaded, loaded));
    const keys = new Set(documents.map(({ key }) => key));
    this.#removeFromHistory((edit) => !keys.has(edit.document));
    for (const key of previousByKey.keys()) if (!keys.has(key)) this.#handlers.onDeleted(key);
  }

  /** @param {string} key */
  #removeDocument(key) {
    this.#replaceDocuments(this.documents.filter((audioDocument) => audioDocument.key !== key));
    this.#handlers.onChange();
  }

  /** @param {(edit: Edit) => boolean} shouldRemove */
  #removeFromHistory(shouldRemove) {
    this.undoStack = this.undoStack.filter((edit) => !shouldRemove(edit));
    this.redoStack = this.redoStack.filter((edit) => !shouldRemove(edit));
    this.#saveUndoStack();
  }

  #saveUndoStack() {
    writeJson(`${this.#url}/undo`, this.undoStack);
  }

  /**
   * Return the response's body, or undefined if the request failed or the project was closed meanwhile.
   * @param {string} path
   */
  async #fetchJson(path) {
    const result = await requestJson(`${this.#url}/${path}`);
    if (this.#isClosed) return undefined;
    if (result.kind === "denied") this.#handlers.onDenied(result.message);
    return result.kind === "ok" ? result.body : undefined;
  }
}
