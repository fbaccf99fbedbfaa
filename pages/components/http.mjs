/** JSON requests to Earmark's routes, with each kind of failure told apart. */

const TIMEOUT_MS = 20_000;
const RETRYABLE_CLIENT_STATUSES = [408, 429];

/**
 * "unavailable" can succeed when repeated, and has a `message` only if the server responded. "denied" is Earmark's own
 * 403. "rejected" is any other 4xx, from Earmark or from a proxy.
 * @typedef {{ kind: "ok", body: any }
 *   | { kind: "unavailable", message?: string }
 *   | { kind: "denied" | "rejected", message: string, status: number }} Result
 */

/**
 * GET `url`, or POST `payload` to it. Never throws.
 * @param {string} url
 * @param {unknown} [payload]
 * @param {number} [timeoutMs]
 * @returns {Promise<Result>}
 */
export async function requestJson(url, payload, timeoutMs = TIMEOUT_MS) {
  const options = payload === undefined ? {} : { method: "POST", body: JSON.stringify(payload) };
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeoutMs) }).catch(() => null);
  if (!response) return { kind: "unavailable" };
  const { ok, status } = response;
  const body = await response.json().catch(() => null);
  // A captive portal answers 200 with a page of its own.
  if (ok) return body ? { kind: "ok", body } : { kind: "unavailable" };
  const isFromEarmark = typeof body?.error === "string";
  const message = isFromEarmark ? body.error : `The request failed with HTTP status ${status}.`;
  if (status >= 500 || RETRYABLE_CLIENT_STATUSES.includes(status)) return { kind: "unavailable", message };
  return { kind: status === 403 && isFromEarmark ? "denied" : "rejected", message, status };
}
