/** JSON in localStorage, which a browser can forbid or fill up. */

/**
 * Return the value stored under `key`, or null if there is none or it cannot be read.
 * @param {string} key
 * @returns {any}
 */
export function readJson(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * Store `value` under `key`, or remove the key if `value` is null. Return whether that succeeded.
 * @param {string} key
 * @param {unknown} value
 */
export function writeJson(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** @param {string} prefix */
function listKeys(prefix) {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  } catch {
    return [];
  }
}

/**
 * An ordered collection that all tabs of a browser share.
 *
 * Each entry has its own storage key, so no tab overwrites another's. An entry that cannot be stored stays in memory.
 * @template Value
 */
export class EntryStore {
  #prefix;
  /** @type {Map<string, Value>} */
  #volatileEntries = new Map();

  /** @param {string} prefix */
  constructor(prefix) {
    this.#prefix = prefix;
  }

  /** The entries' ids, oldest first. */
  get ids() {
    const storedIds = listKeys(this.#prefix).map((key) => key.slice(this.#prefix.length));
    return [...storedIds, ...this.#volatileEntries.keys()].sort();
  }

  /** Whether closing the page would lose an entry. */
  get hasVolatileEntries() {
    return this.#volatileEntries.size > 0;
  }

  /**
   * @param {string} id
   * @returns {Value | null}
   */
  get(id) {
    return this.#volatileEntries.get(id) ?? readJson(this.#prefix + id);
  }

  /**
   * @param {string} id
   * @param {Value} value
   */
  set(id, value, { persist = true } = {}) {
    if (!persist || !writeJson(this.#prefix + id, value)) this.#volatileEntries.set(id, value);
  }

  /**
   * Add `value` after every other entry, even if the clock has been set back.
   * @param {Value} value
   */
  append(value, { persist = true } = {}) {
    const sequenceNumber = Math.max(Date.now(), parseInt(this.ids.at(-1) ?? "0") + 1);
    const [nonce] = crypto.getRandomValues(new Uint32Array(1));
    this.set(`${String(sequenceNumber).padStart(16, "0")}-${nonce}`, value, { persist });
  }

  /** @param {string} id */
  delete(id) {
    if (!this.#volatileEntries.delete(id)) writeJson(this.#prefix + id, null);
  }
}
