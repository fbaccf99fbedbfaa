"""The detector's training clips, with their labels, sample weights and fold assignments."""

from pathlib import Path

import numpy as np
import pandas as pd

from ser.array_types import Float32Array
from ser.learning.fitting import compute_balanced_weights
from ser.models.detector import (
    ATTACK_TYPES,
    CALIBRATION_TERMS,
    NETWORK_OUTPUTS,
    SHORT_SPEECH_CONDITION,
    SHORT_SPEECH_THRESHOLD_S,
)
from ser.models.pretrained import PRETRAINED_LAYOUT
from training.data.clips import Clips, load_clips
from training.data.corpora import PAGE_CORPORA, VOICE_CORPORA, is_reference, is_spoof
from training.data.generators import PITCH_SHIFTERS

UNAUGMENTED_CONDITION = "untouched"
REAL_PHONE_CONDITION = "real lines"
_SETS = (
    "pages", "pages-augmented", "natural", "real-augmented", "spoofs", "resynthesized", "text-to-speech", "in-room",
    "shifted",
)  # fmt: skip
_CONDITION_PATTERNS = {
    "codec damage": "gsm|amr|low_opus|other_codec",
    "noise suppression": "suppression",
    "clipping": "clipping",
    "music": "music",
    "noise": "loud_noise",
    "echo": "room",
    "gsm": "gsm",
    "amr": "amr",
}
# These corpora were recorded in uncontrolled settings, so their noise and echo labels are unknown.
_UNCONTROLLED_CORPORA = (
    "ased",
    "banglaser",
    "baved",
    "besd",
    "common_voice",
    "conversations",
    "cremad",
    "eyase",
    "hyke",
    "interviews",
    "speechocean762",
)
# The pages' proportion of each class's weight. Only they have both classes in one recording setup.
_PAGE_PROPORTION = 0.8
# How far the weights even out the sources' sizes, from 0 (not at all) to 1.
_SOURCE_BALANCING = 0.4
# Text-to-speech is the commonest spoof in use, and the hardest to detect.
_TEXT_TO_SPEECH_WEIGHT = 3
NARROWBAND_THRESHOLD = -8.5
_WIDEBAND_THRESHOLD = -6.0


def load_training_clips(data_directory: Path) -> Clips:
    return add_detection_labels(load_clips(data_directory, *_SETS))


def add_detection_labels(clips: Clips) -> Clips:
    """Add a column per attack type, `real` for clips with none, and `source` and `condition` to group errors by."""
    table = clips.table
    table["synthetic"] = is_spoof(table)
    table["replay"] = table.origin == "replay"
    table["shifted"] = table.set == "shifted"
    table["real"] = ~table[list(ATTACK_TYPES)].any(axis=1)
    table["on_page"] = table.corpus.isin(PAGE_CORPORA) & table.set.str.startswith("pages")
    table["source"] = table.page.where(
        table.on_page, table.corpus.mask(table.set == "resynthesized", table.generator)
    )
    table["condition"] = table.kind.mask(
        table.kind == "", np.where(table.corpus == "hyke", REAL_PHONE_CONDITION, UNAUGMENTED_CONDITION)
    )
    table.loc[table.set == "in-room", "condition"] = "room"
    return clips


def _get_generator_families(table: pd.DataFrame) -> pd.Series:
    """Return each spoof's alphanumeric generator name. Sample sets are named after theirs, and Piper is a VITS."""
    names = table.generator.replace({"piper": "vits"}).mask(
        table.corpus.isin(VOICE_CORPORA) & (table.set != "resynthesized"), table.corpus + table.generator
    )
    return names.str.lower().str.replace("[^a-z0-9]", "", regex=True).where(table.synthetic, "")


def _select_page_test_rows(table: pd.DataFrame, *folds: int) -> pd.Series:
    """Return a mask of the page clips that `folds` test.

    Pages share speakers and generators, so each is tested only in the fold whose pages have most of its clips.
    """
    families = _get_generator_families(table)
    recorded = table.set == "pages"
    names = sorted(set(families[recorded]) - {""}, key=lambda name: (len(name), name))
    stems = families.map({name: next(stem for stem in names if stem in name) for name in names})

    def is_in_majority_fold(keys: pd.Series) -> pd.Series:
        return (
            keys.map(table.fold[recorded].groupby(keys).agg(lambda group_values: group_values.mode()[0]))
            == table.fold
        )

    return (
        table.on_page
        & table.fold.isin(folds)
        & is_in_majority_fold(table.speaker)
        & (is_in_majority_fold(stems) | table.real)
    )


def _is_shifted_by_fold_tool(table: pd.DataFrame, *folds: int) -> pd.Series:
    return table.tool.isin([tool for fold in folds for tool in PITCH_SHIFTERS[fold]])


def select_training_rows(table: pd.DataFrame, *folds: int) -> pd.Series:
    """Return a mask of rows that share no page, speaker, generator or pitch shifter with the test rows of `folds`.

    Without `folds`, only the reference speakers are excluded. Two generators count as one if either name contains
    the other, as with "vall-e" and "vall-e-dac".
    """
    if not folds:
        return (table.speech_s > 0) & ~is_reference(table)
    is_held_out = _select_page_test_rows(table, *folds)
    families = _get_generator_families(table)
    test_families = set(families[is_held_out]) - {""}
    related_families = {
        name
        for name in set(families) - {""}
        if any(name in other or other in name for other in test_families)
    }
    overlaps = (
        table.speaker.isin(table.speaker[is_held_out])
        | families.isin(related_families)
        | _is_shifted_by_fold_tool(table, *folds)
    )
    return (table.speech_s > 0) & ~table.fold.isin(folds) & ~overlaps


def select_test_rows(table: pd.DataFrame, *folds: int) -> pd.Series:
    """Return a mask of the real speech, replays, page spoofs and held-out pitch shifters' clips in `folds`."""
    overlaps = table.speaker.isin(table.speaker[select_training_rows(table, *folds)])
    others = table.fold.isin(folds) & ~table.on_page & ~table.synthetic & ~overlaps
    return _select_page_test_rows(table, *folds) | (
        others & (_is_shifted_by_fold_tool(table, *folds) | ~table.shifted)
    )


def compute_synthesis_weights(table: pd.DataFrame) -> Float32Array:
    """Return sample weights that sum to 1 and are equal for the natural and the synthetic class."""
    weights = pd.Series(
        compute_balanced_weights(table.source, table.synthetic, strength=_SOURCE_BALANCING), table.index
    )
    weights *= np.where(table.origin == "tts", _TEXT_TO_SPEECH_WEIGHT, 1)
    weights /= weights.groupby([table.on_page, table.synthetic]).transform("sum")
    return np.asarray(
        weights * np.where(table.on_page, _PAGE_PROPORTION, 1 - _PAGE_PROPORTION) / 2, np.float32
    )


def compute_bandwidth(clips: Clips) -> np.ndarray:
    """Return the log power at the top of the spectrum relative to its middle, in each clip's loudest frames."""
    bands = clips.embeddings.take(PRETRAINED_LAYOUT.select_columns("spectrum")[-20:], axis=1).astype(
        np.float32
    )
    return bands[:, -5:-1].mean(axis=1) - bands[:, :10].mean(axis=1)


def build_network_targets(clips: Clips) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return targets and weights, with a column for each of `NETWORK_OUTPUTS`. An unknown target has no weight."""
    table = clips.table
    bandwidth = pd.Series(compute_bandwidth(clips))
    targets = table[["replay", "shifted"]].assign(
        semitones=table.semitones.fillna(0),
        **{"telephone band": bandwidth < NARROWBAND_THRESHOLD},
        **{name: table.augmentations.str.contains(pattern) for name, pattern in _CONDITION_PATTERNS.items()},
        **{SHORT_SPEECH_CONDITION: table.speech_s < SHORT_SPEECH_THRESHOLD_S},
    )
    weights = pd.DataFrame(1.0, table.index, NETWORK_OUTPUTS)
    # The rare positives get more weight, and so do the live clips from the replays' rooms.
    weights["replay"] = np.where(table.set == "in-room", 10, 1)
    weights["shifted"] = np.where(table.shifted, 4, 1)
    weights["semitones"] = np.where(table.shifted, 25, 1)
    is_uncertain = (
        table.corpus.isin(_UNCONTROLLED_CORPORA)
        | (table.set == "in-room")
        | table.augmentations.str.contains("suppression")
    )
    for name in CALIBRATION_TERMS:
        weights[name] = np.where(targets[name], 2, 1)
    for name in ("noise", "echo"):
        weights[name] *= targets[name] | ~is_uncertain
    weights["telephone band"] *= ~bandwidth.between(NARROWBAND_THRESHOLD, _WIDEBAND_THRESHOLD)
    return targets[list(NETWORK_OUTPUTS)].astype(np.float32), weights
