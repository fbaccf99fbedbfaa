/** A persistent queue of requests, which are sent in order until the server acknowledges or rejects each. */

import { requestJson } from "./http.mjs";
import { EntryStore, readJson, writeJson } from "./storage.mjs";

const FLUSH_INTERVAL_MS = 1000;

/**
 * @template Payload
 * @typedef {object} Handlers
 * @property {() => void} onChange Called when `size` or `failure` may have changed.
 * @property {(message: string, payload: Payload, id: string, status: number) => void} onRejected Called before the
 *   entry is removed.
 * @property {(body: any) => void} [onReply] Called with the response that empties the queue.
 * @property {(message: string) => void} [onDenied] If given, a denial closes the outbox and keeps its entries for the
 *   next sign-in. Otherwise a denial is a rejection.
 */

/**
 * All tabs share the queue of one URL, so any of them sends what a closed tab has left.
 * @template Payload
 */
export class Outbox {
  /**
   * Why the first entry could not be sent, until an attempt succeeds.
   * @type {{ message?: string } | null}
   */
  failure = null;
  #url;
  #handlers;
  /** @type {EntryStore<Payload>} */
  #queue;
  #timer;
  #isFlushing = false;
  #isClosed = false;
  #hasLegacyQueue = false;

  /**
   * @param {string} url
   * @param {Handlers<Payload>} handlers
   */
  constructor(url, handlers) {
    this.#url = url;
    this.#handlers = handlers;
    this.#queue = new EntryStore(`${url}/outbox/`);
    this.#migrateLegacyQueue();
    this.#timer = setInterval(() => this.flush(), FLUSH_INTERVAL_MS);
  }

  get size() {
    return this.#queue.ids.length;
  }

  /** The unacknowledged payloads, oldest first. */
  get payloads() {
    return this.#queue.ids.flatMap((id) => this.#queue.get(id) ?? []);
  }

  get hasVolatileEntries() {
    return this.#queue.hasVolatileEntries;
  }

  /**
   * Queue `payload`. With `persist` false it does not outlive the page.
   * @param {Payload} payload
   */
  send(payload, { persist = true } = {}) {
    this.#queue.append(payload, { persist });
    void this.flush();
  }

  /** Send entries until the queue is empty or the server is unavailable. */
  async flush() {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    try {
      while (this.size && !this.#isClosed) {
        await runExclusively(this.#url, () => this.#sendFirstEntry());
        if (this.failure) break;
      }
    } finally {
      this.#isFlushing = false;
    }
    if (!this.size) {
      this.failure = null;
      this.#removeLegacyQueue();
    }
    if (!this.#isClosed) this.#handlers.onChange();
  }

  /** Stop sending. Stored entries remain for the next outbox of this URL. */
  close() {
    this.#isClosed = true;
    clearInterval(this.#timer);
  }

  async #sendFirstEntry() {
    // Another tab may have sent it while this one waited for the lock.
    const [id] = this.#queue.ids;
    if (!id || this.#isClosed) return;
    const payload = this.#queue.get(id);
    if (payload === null) return this.#queue.delete(id);
    const result = await requestJson(this.#url, payload);
    this.failure = result.kind === "unavailable" ? result : null;
    if (result.kind === "ok") this.#queue.delete(id);
    if (result.kind === "unavailable" || this.#isClosed) return;
    const { onReply, onRejected, onDenied } = this.#handlers;
    if (result.kind === "ok") {
      if (!this.size) onReply?.(result.body);
    } else if (result.kind === "denied" && onDenied) {
      this.close();
      onDenied(result.message);
    } else {
      onRejected(result.message, payload, id, result.status);
      this.#queue.delete(id);
    }
  }

  /** Release d6f82e2 stored the whole queue as one array, with the URL as its key. */
  #migrateLegacyQueue() {
    const payloads = readJson(this.#url);
    if (!Array.isArray(payloads)) return;
    for (const payload of payloads) this.#queue.append(payload);
    this.#hasLegacyQueue = true;
    this.#removeLegacyQueue();
  }

  /** In a full storage the array is the only stored copy, until its entries have been sent. */
  #removeLegacyQueue() {
    if (this.#hasLegacyQueue && !this.#queue.hasVolatileEntries) this.#hasLegacyQueue = !writeJson(this.#url, null);
  }
}

/**
 * Run `task` in one tab at a time, so that a duplicate request cannot arrive after a later entry.
 * @param {string} lockName
 * @param {() => Promise<void>} task
 */
function runExclusively(lockName, task) {
  // Pages served over plain HTTP have no Web Locks.
  return navigator.locks ? navigator.locks.request(lockName, task) : task();
}
