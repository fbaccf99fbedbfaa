"""Finding the copies of one recording among stored clips or files. Fingerprints are cached in the store."""

from collections.abc import Sequence
from functools import partial

from ser.experiments.preprocessing import Preprocessing
from ser.experiments.views import FeatureView
from ser.features.duplicates import (
    PACKED_FINGERPRINT_VERSION,
    DuplicateGroup,
    compute_packed_fingerprint,
    find_duplicate_groups,
)
from ser.runtime.progress import Progress, ProgressCallback, ignore_progress
from ser.workflows.library.feature_cache import AudioFile, get_or_compute_features

FINGERPRINT_VIEW = FeatureView(
    f"fingerprint {PACKED_FINGERPRINT_VERSION}", "audio fingerprint", compute_packed_fingerprint
)


def find_duplicate_files(
    sources: Sequence[AudioFile], progress: ProgressCallback = ignore_progress
) -> list[DuplicateGroup]:
    """Return the groups of copies, as indices into `sources`. An unreadable file is in no group."""

    def report_pass(pass_index: int, fraction: float) -> None:
        progress(Progress((pass_index + fraction) * len(sources), 2 * len(sources), "Finding duplicates"))

    results = get_or_compute_features(sources, [FINGERPRINT_VIEW], Preprocessing(), partial(report_pass, 0))
    fingerprints = [result[0] if isinstance(result, list) else None for result in results]
    return find_duplicate_groups(fingerprints, partial(report_pass, 1))
