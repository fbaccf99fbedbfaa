"""Chromium contexts that tests reuse, with their cookies and storage cleared in between.

A new context starts a renderer process, which compiles Streamlit's and Plotly's bundles again. That more than doubles
the processor time of a page load.
"""

from harness.assertions import TIMEOUT_MS
from harness.server import DESKTOP, PHONE

POOL_FLAGS = (
    # A new page joins the renderer process of its context's keep-alive page, which holds the compiled scripts.
    "--process-per-site",
    # Most pages close before optimized code or a garbage collection would repay its cost.
    "--js-flags=--no-flush-bytecode --min-semi-space-size=32 --initial-old-space-size=256 "
    "--no-maglev --invocation-count-for-turbofan=20000 "
    # A streamed script is parsed again even if the process has its compiled code.
    "--no-script-streaming",
)
# Each frame of a fade or a placeholder's pulse is composited in software. A stopped pulse still counts as running.
_STOP_ANIMATIONS = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("* { transition: none !important }");
document.adoptedStyleSheets.push(sheet);
addEventListener("animationstart", ({ target }) => {
  for (const animation of target.getAnimations()) {
    if (animation.effect.getTiming().iterations === Infinity) animation.playbackRate = 0;
  }
});
"""
# Streamlit's recorder redraws its waveform every 10 ms. The app's shortest interval is 40 ms.
_THROTTLE_INTERVALS = """
const startInterval = setInterval;
window.setInterval = (callback, delay, ...rest) => startInterval(callback, delay < 40 ? 250 : delay, ...rest);
"""


def create_context(browser, **options):
    """Return `browser.new_context(**options)`, with the tests' timeout and without continuous repaints."""
    context = browser.new_context(**options)
    context.set_default_timeout(TIMEOUT_MS)
    context.add_init_script(_STOP_ANIMATIONS)
    context.add_init_script(_THROTTLE_INTERVALS)
    return context


class ContextPool:
    """Isolated contexts for the app at `base_url`, in a `browser` that was launched with `POOL_FLAGS`.

    Init scripts and event listeners of a context cannot be reset, so add them to a page.
    """

    def __init__(self, browser, base_url):
        self._browser = browser
        self._base_url = base_url
        self._contexts = {False: [], True: []}
        self._acquired_contexts = []

    def acquire_context(self, *, phone):
        """Return a context with no cookies or storage. It is not returned again until `release_contexts`."""
        contexts = self._contexts[phone]
        if all(context in self._acquired_contexts for context in contexts):
            contexts.append(self._create_context(PHONE if phone else DESKTOP))
        context = next(context for context in contexts if context not in self._acquired_contexts)
        self._acquired_contexts.append(context)
        context.clear_cookies()
        context.pages[0].evaluate("localStorage.clear()")
        return context

    def release_contexts(self):
        """Close the pages of every acquired context, and remove its routes and offline mode."""
        for context in self._acquired_contexts:
            _keep_alive_page, *pages = context.pages
            for page in pages:
                page.close()
            context.unroute_all(behavior="ignoreErrors")
            context.set_offline(False)
        self._acquired_contexts.clear()

    def _create_context(self, device_options):
        context = create_context(self._browser, **device_options, base_url=self._base_url)
        context.new_page().goto("/_stcore/health")
        return context
