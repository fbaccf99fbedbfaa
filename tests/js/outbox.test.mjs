import assert from "node:assert/strict";
import { test } from "node:test";

import { Outbox } from "../../pages/components/outbox.mjs";
import { mockBrowser, respondOffline, waitForRequests } from "./environment.mjs";

const QUEUE_URL = "/edits";

function openTab() {
  /** @type {unknown[][]} */
  const events = [];
  const outbox = new Outbox(QUEUE_URL, {
    onChange() {},
    onRejected: (message, payload) => events.push(["rejected", message, payload]),
    onDenied: (message) => events.push(["denied", message]),
  });
  return { outbox, events };
}

test("an open tab sends a closed tab's entries, in order and once", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = respondOffline;
  const [first, second, third] = [openTab(), openTab(), openTab()];
  first.outbox.send("a");
  second.outbox.send("b");
  first.outbox.send("c");
  await waitForRequests();
  first.outbox.close();
  browser.respond = () => Response.json({});
  await browser.advanceOneSecond();
  assert.deepEqual(browser.acknowledged, ["a", "b", "c"]);
  assert.equal(third.outbox.size, 0);
  assert.equal(second.outbox.failure, null);
  assert.deepEqual(Object.keys(browser.storedItems), []);
});

test("entries keep their order when the clock is set back", async (context) => {
  const browser = mockBrowser(context);
  const { outbox } = openTab();
  outbox.send("a");
  context.mock.method(Date, "now", () => 5);
  outbox.send("b");
  await waitForRequests();
  assert.deepEqual(browser.acknowledged, ["a", "b"]);
});

for (const status of [400, 401, 403, 404, 413]) {
  test(`a ${status} that is not JSON is a rejection, and the next entry is sent`, async (context) => {
    const browser = mockBrowser(context);
    browser.respond = (_url, payload) => (payload === "a" ? new Response("<h1>No</h1>", { status }) : Response.json({}));
    const { outbox, events } = openTab();
    outbox.send("a");
    outbox.send("b");
    await waitForRequests();
    assert.deepEqual(events, [["rejected", `The request failed with HTTP status ${status}.`, "a"]]);
    assert.deepEqual(browser.acknowledged, ["b"]);
  });
}

for (const status of [200, 408, 429, 502]) {
  test(`a ${status} that is not JSON is retried`, async (context) => {
    const browser = mockBrowser(context);
    browser.respond = () => new Response("<h1>Wait</h1>", { status });
    const { outbox, events } = openTab();
    outbox.send("a");
    await waitForRequests();
    assert.deepEqual(outbox.payloads, ["a"]);
    assert.ok(outbox.failure);
    browser.respond = () => Response.json({});
    await browser.advanceOneSecond();
    assert.deepEqual(browser.acknowledged, ["a"]);
    assert.deepEqual(events, []);
  });
}

test("a denial keeps the entries for the next sign-in", async (context) => {
  const browser = mockBrowser(context);
  browser.respond = () => Response.json({ error: "Signed out." }, { status: 403 });
  const { outbox, events } = openTab();
  outbox.send("a");
  await waitForRequests();
  await browser.advanceOneSecond();
  assert.deepEqual(events, [["denied", "Signed out."]]);
  assert.deepEqual(openTab().outbox.payloads, ["a"]);
});

test("the queue that release d6f82e2 stored is sent first", async (context) => {
  const browser = mockBrowser(context);
  browser.storedItems[QUEUE_URL] = JSON.stringify(["a", "b"]);
  openTab().outbox.send("c");
  await waitForRequests();
  assert.deepEqual(browser.acknowledged, ["a", "b", "c"]);
  assert.deepEqual(Object.keys(browser.storedItems), []);
});

test("a full storage loses neither old nor new entries", async (context) => {
  const browser = mockBrowser(context);
  browser.storedItems[QUEUE_URL] = JSON.stringify(["a"]);
  browser.isStorageFull = true;
  const { outbox } = openTab();
  outbox.send("b");
  assert.ok(outbox.hasVolatileEntries);
  assert.equal(browser.storedItems[QUEUE_URL], '["a"]');
  await waitForRequests();
  assert.deepEqual(browser.acknowledged, ["a", "b"]);
  assert.deepEqual(Object.keys(browser.storedItems), []);
});

test("an entry that is not persisted is unknown to other tabs", async (context) => {
  mockBrowser(context).respond = respondOffline;
  openTab().outbox.send("a", { persist: false });
  await waitForRequests();
  assert.equal(openTab().outbox.size, 0);
});
