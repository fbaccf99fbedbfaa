/** Keeps typing in its text field, and out of a component's keyboard shortcuts, when the page moves the focus. */

const TEXT_FIELD = "textarea, input:not([type=checkbox])";
const DISCONNECTED_APP = "[data-testid=stApp]:not([data-test-connection-state=CONNECTED])";
const DIALOG = "[data-testid=stDialog]";
const DIALOG_CLOSE_BUTTON = `${DIALOG} button[aria-label=Close]`;

/**
 * Guard the component in `root` until the returned function is called. Call this before adding key listeners.
 *
 * Streamlit opens a modal dialog when its WebSocket stays closed. The component does not use that socket and reports
 * its own connection, so the dialog is dismissed before it can receive a key.
 * @param {HTMLElement} root
 * @returns {() => void}
 */
export function guardFocus(root) {
  /**
   * The element of `root` that the user last focused, until the user leaves it.
   * @type {HTMLElement | null}
   */
  let focusedElement = null;
  const controller = new AbortController();
  const options = { capture: true, signal: controller.signal };
  const restoreFocus = () => focusedElement?.focus({ preventScroll: true });

  /** @param {Event} event */
  function trackFocus(event) {
    focusedElement = /** @type {HTMLElement} */ (event.target);
  }

  /** @param {FocusEvent} event */
  function handlePageFocus(event) {
    const target = /** @type {Element} */ (event.composedPath()[0]);
    if (!root.contains(target) && !target.closest(DIALOG)) focusedElement = null;
  }

  /** @param {PointerEvent} event */
  function handlePointerDown(event) {
    if (event.composedPath()[0] !== focusedElement) focusedElement = null;
  }

  /** @param {KeyboardEvent} event */
  function handleKeyDown(event) {
    const isMisdirected = focusedElement?.matches(TEXT_FIELD) && event.composedPath()[0] !== focusedElement;
    if (isMisdirected) {
      // The key's default action follows the focus, so the character is typed into the field.
      restoreFocus();
      event.stopImmediatePropagation();
    }
    if (event.key === "Tab" || (isMisdirected && ["Enter", "Escape"].includes(event.key))) focusedElement = null;
  }

  function dismissConnectionDialog() {
    const closeButton = document.querySelector(DIALOG_CLOSE_BUTTON);
    if (!(closeButton instanceof HTMLElement) || !document.querySelector(DISCONNECTED_APP)) return;
    closeButton.click();
    // React removes the dialog in a microtask, and until then the rest of the page is inert.
    queueMicrotask(restoreFocus);
  }

  root.addEventListener("focusin", trackFocus, options);
  root.addEventListener("input", trackFocus, options);
  addEventListener("focusin", handlePageFocus, options);
  addEventListener("pointerdown", handlePointerDown, options);
  addEventListener("keydown", handleKeyDown, options);
  const observer = new MutationObserver(dismissConnectionDialog);
  observer.observe(document.body, { childList: true, subtree: true });
  return () => {
    controller.abort();
    observer.disconnect();
  };
}
