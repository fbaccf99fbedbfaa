"""The papers' methods, and the splits and scores that compare them on equal terms."""

from ser.errors import EarmarkError


class ExperimentError(EarmarkError):
    """An experiment's settings are invalid, or its clips are insufficient for it."""
