"""Lists of workers to pay, in the formats that the platforms accept."""

import pandas as pd

from ser.crowd.platforms import WORKER_ID_PATTERN


def format_worker_ids(listeners: pd.DataFrame) -> str:
    """Return the worker ids of `listeners` separated by commas, for Prolific's bulk approval."""
    return ",".join(filter(WORKER_ID_PATTERN.fullmatch, listeners.worker_id.dropna()))
