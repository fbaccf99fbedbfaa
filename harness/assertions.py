"""Playwright's `expect`, with a wait for visibility that costs the browser less."""

from playwright import sync_api

TIMEOUT_MS = 45_000


class _Assertions:
    def __init__(self, actual):
        self._actual = actual
        self._assertions = sync_api.expect(actual)

    def __getattr__(self, name):
        return getattr(self._assertions, name)

    def to_be_visible(self, *, timeout=TIMEOUT_MS):
        """Wait until the locator matches one visible element, for at most `timeout` milliseconds.

        Playwright's assertion builds an accessibility tree of the whole page after each failed poll, for its error
        message. Here it runs only after the timeout.
        """
        try:
            self._actual.wait_for(state="visible", timeout=timeout)
        except sync_api.TimeoutError:
            self._assertions.to_be_visible(timeout=1)
            raise


def expect(actual):
    """Return Playwright's assertions on `actual`, a locator, page or response."""
    return _Assertions(actual)
