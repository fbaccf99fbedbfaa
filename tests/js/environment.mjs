/** Mocks of what the modules use from a browser: localStorage, fetch and the interval timer. */

/** @import { TestContext } from "node:test" */
/** @typedef {(url: string, payload: any) => Response | Promise<Response>} Responder */

export function respondOffline() {
  return Promise.reject(new TypeError("Failed to fetch"));
}

/** Wait until every request that does not depend on a timer has been handled. */
export async function waitForRequests() {
  for (let idleTurns = 0; idleTurns < 5; idleTurns++) {
    await new Promise(setImmediate);
    const { held = [], pending = [] } = await navigator.locks.query();
    if (held.length || pending.length) idleTurns = 0;
  }
}

/**
 * Install the mocks for one test. Assign `respond` to change the server's behaviour.
 * @param {TestContext} context
 */
export function mockBrowser(context) {
  /** @type {Record<string, string>} */
  const storedItems = {};
  const browser = {
    storedItems,
    isStorageFull: false,
    /** @type {Responder} */
    respond: () => Response.json({}),
    /**
     * The payloads that the server has acknowledged.
     * @type {any[]}
     */
    acknowledged: [],
    async advanceOneSecond() {
      context.mock.timers.tick(1000);
      await waitForRequests();
    },
  };
  // As in a browser, the items are the storage's own enumerable properties.
  Object.setPrototypeOf(storedItems, {
    getItem: (/** @type {string} */ key) => storedItems[key] ?? null,
    removeItem: (/** @type {string} */ key) => delete storedItems[key],
    setItem(/** @type {string} */ key, /** @type {string} */ value) {
      if (browser.isStorageFull) throw new DOMException("The storage is full.", "QuotaExceededError");
      storedItems[key] = value;
    },
  });
  Object.defineProperty(globalThis, "localStorage", { value: storedItems, configurable: true });
  context.mock.timers.enable({ apis: ["setInterval"] });
  context.mock.method(globalThis, "fetch", async (/** @type {string} */ url, /** @type {{ body?: string }} */ { body }) => {
    const payload = body && JSON.parse(body);
    const response = await browser.respond(url, payload);
    if (payload && response.ok && response.headers.get("content-type") === "application/json") browser.acknowledged.push(payload);
    return response;
  });
  return browser;
}
