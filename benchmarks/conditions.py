"""Error rates of each verdict by condition, on held-out augmentations and on non-speech audio."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks import verdicts
from benchmarks.report import Figure
from benchmarks.verdicts import compute_percentage
from ser.analysis.conditions import detect_whispers
from ser.models.pretrained import load_pretrained_bundle
from ser.models.thresholds import DecisionThresholds
from training.data import detection
from training.data.augmentations import AUGMENTATIONS
from training.data.clips import Clips
from training.data.corpora import AROUSAL_CORPUS, EMOTION_CORPORA, FOLD_COUNT
from training.data.sets import UNAUGMENTED_SETS
from training.recipes import speech

_ERROR_RATE_OPTIONS = {"unit": "%", "lower_is_better": True}
_MIN_SOURCE_CLIPS = 20
_CONDITIONS_BY_LABEL = {
    "telephone band": ("landline", "gsm", "amr", detection.REAL_PHONE_CONDITION),
    "codec damage": ("gsm", "amr", "low_opus", "other_codec"),
    "noise suppression": ("suppression",),
    "clipping": ("clipping",),
    "music": ("music",),
    "noise": ("loud_noise",),
    "echo": ("room",),
}


def run(shared: Path) -> Iterator[Figure]:
    rows = verdicts.compute_held_out_verdicts(shared)
    yield from _report_error_rates(rows)
    yield from _measure_condition_detection(rows[rows.real & (rows.set != "in-room")])
    yield from _measure_speech_detection(speech.load_training_clips(shared), rows)
    yield from _measure_held_out_augmentations(detection.load_training_clips(shared))


def _report_error_rates(rows: pd.DataFrame) -> Iterator[Figure]:
    is_spoof = rows.synthetic & ~rows.shifted
    real, spoofs = (rows[mask].groupby("condition") for mask in (rows.real, is_spoof))
    shifts = rows[rows.semitones.abs() >= 4].groupby("condition")
    table = pd.DataFrame(
        {
            "real clips": real.size(),
            "accused": real.accused.agg(compute_percentage),
            "natural": real.spoof.agg(lambda verdict: compute_percentage(verdict == "natural")),
            "spoofs": spoofs.size(),
            "caught": spoofs.spoof.agg(lambda verdict: compute_percentage(verdict == "synthetic")),
            "passed": spoofs.spoof.agg(lambda verdict: compute_percentage(verdict == "natural")),
            "shifts": shifts.size(),
            "shifted": shifts.disguise.agg(lambda verdict: compute_percentage(verdict == "shifted")),
            "not shifted": shifts.disguise.agg(lambda verdict: compute_percentage(verdict == "none")),
        }
    )
    print(table.round(1).to_string(na_rep="–"))
    for column, name, floor, target in (
        ("accused", "real people called synthetic, replayed or shifted", 2, 1),
        ("passed", "spoofs called natural", 8, 3),
    ):
        worst = table[column].idxmax()
        yield Figure(
            f"{name}, worst condition: {worst}",
            table[column][worst],
            floor=floor,
            target=target,
            **_ERROR_RATE_OPTIONS,
        )
    by_source = (rows.spoof == "natural")[is_spoof & (rows.set == "pages")].groupby(rows.source)
    miss_rates = by_source.agg(compute_percentage)[by_source.size() >= _MIN_SOURCE_CLIPS]
    name = f"spoofs called natural, worst of {len(miss_rates)} left-out sources: {miss_rates.idxmax()}"
    yield Figure(name, miss_rates.max(), floor=17, target=5, **_ERROR_RATE_OPTIONS)
    for column, name, condition, floor, target in (
        ("caught", "spoofs called synthetic", detection.UNAUGMENTED_CONDITION, 80, 95),
        ("caught", "spoofs called synthetic", "landline", 70, 90),
        ("caught", "spoofs called synthetic", "gsm", 55, 80),
        ("natural", "real speech called natural", detection.UNAUGMENTED_CONDITION, 80, 95),
        ("natural", "real speech called natural", detection.REAL_PHONE_CONDITION, 65, 90),
    ):
        yield Figure(f"{condition}: {name}", table[column][condition], "%", floor=floor, target=target)
    yield Figure("landline: shifts of 4 or more caught", table.shifted["landline"], "%", floor=80, target=97)
    recorded = rows[rows.real & rows.set.isin(UNAUGMENTED_SETS)].groupby("corpus").accused
    for corpus, value in recorded.agg(compute_percentage)[recorded.size() >= 100].nlargest(5).items():
        yield Figure(f"  real people accused, as recorded: {corpus}", value, "%")


def _measure_condition_detection(real: pd.DataFrame) -> Iterator[Figure]:
    """Yield each condition's detection rate.

    The peer is the rate in unaugmented clips, some of which do have the condition.
    """
    for name, conditions in _CONDITIONS_BY_LABEL.items():
        detected = real.conditions.str.split("; ").map(lambda names, name=name: name in names)
        augmented = detected[real.condition.isin(conditions)]
        unaugmented = detected[real.condition == detection.UNAUGMENTED_CONDITION]
        yield Figure(
            f"{name} found (peer: in untouched clips)",
            compute_percentage(augmented),
            "%",
            compute_percentage(unaugmented),
        )


def _measure_speech_detection(clips: Clips, rows: pd.DataFrame) -> Iterator[Figure]:
    scored = clips.table.assign(has_verdict=False)
    for fold in range(FOLD_COUNT):
        subset = (scored.fold == fold).to_numpy()
        scored.loc[subset, "has_verdict"] = clips.has_speech[subset] & (
            speech.fit(clips, fold)(clips.embeddings[subset])[:, 0]
            >= DecisionThresholds.min_lone_speech_log_odds
        )
    is_word = (scored.corpus == AROUSAL_CORPUS) & (scored.set == "acted")
    words = clips[is_word]
    log_odds = speech.fit(clips[scored.corpus != AROUSAL_CORPUS])(words.embeddings)[:, 0]
    refused = compute_percentage(~words.has_speech | (log_odds < DecisionThresholds.min_lone_speech_log_odds))
    yield Figure(
        "single words refused, with BAVED left out", refused, floor=4, target=1, **_ERROR_RATE_OPTIONS
    )
    for name in ("recorded-words", "whispered"):
        yield Figure(
            f"  {name}, augmented: refused", compute_percentage(~scored.has_verdict[scored.set == name]), "%"
        )
    is_whispered = pd.Series(detect_whispers(clips.embeddings, load_pretrained_bundle()))[scored.has_verdict]
    yield Figure(
        "simulated whispers called whispered (peer: other speech)",
        compute_percentage(is_whispered[scored.set == "whispered"]),
        "%",
        compute_percentage(is_whispered[scored.speech & (scored.set != "whispered")]),
    )
    table = scored[scored.set == "sounds"]
    yield Figure(
        "music, noise and emogator clips given verdicts",
        compute_percentage(table.has_verdict),
        floor=2,
        target=0.5,
        **_ERROR_RATE_OPTIONS,
    )
    for corpus, subset in table.groupby("corpus"):
        yield Figure(
            f"  {corpus} (peer: by voice activity alone)",
            compute_percentage(subset.has_verdict),
            "%",
            compute_percentage(subset.speech_s > 0),
        )
    real = rows[rows.real & speech.has_reliable_label(rows)]
    rejected = real.spoof == verdicts.NO_SPEECH
    yield Figure(
        "real speech refused", compute_percentage(rejected), floor=1, target=0.3, **_ERROR_RATE_OPTIONS
    )
    by_condition = rejected.groupby(real.condition).agg(compute_percentage)
    yield Figure(f"  worst condition: {by_condition.idxmax()}", by_condition.max(), "%")
    recorded = real.set.isin(UNAUGMENTED_SETS)
    yield Figure(
        "  acted emotions, shouts among them",
        compute_percentage(rejected[recorded & real.corpus.isin(EMOTION_CORPORA)]),
        "%",
    )
    yield Figure("  children", compute_percentage(rejected[recorded & (real.age <= 12)]), "%")


def classify_held_out_augmentation(clips: Clips, augmentation: str) -> pd.DataFrame:
    """Return verdicts on clips with `augmentation`, from each fold's detector and thresholds fitted without it."""
    table = clips.table
    remaining = clips[~table.augmentations.str.split("+").map(lambda steps: augmentation in steps)]
    pretrained = load_pretrained_bundle()
    parts = []
    for fold in range(FOLD_COUNT):
        head = verdicts.fit_held_out_detector(remaining, fold)
        bundle = replace(pretrained, heads=replace(pretrained.heads, detector=head))
        test_mask = detection.select_test_rows(table, fold) & (table.kind == augmentation)
        parts.append(verdicts.classify_clips(bundle, clips[test_mask & (table.set != "in-room")]))
    return pd.concat(parts)


def _measure_held_out_augmentations(clips: Clips) -> Iterator[Figure]:
    """Hold out each augmentation except "room", which replay detection needs as its negative class."""
    false_positive_rates = {}
    miss_rates = {}
    for augmentation in [name for name in AUGMENTATIONS if name != "room"]:
        rows = classify_held_out_augmentation(clips, augmentation)
        false_positive_rates[augmentation] = compute_percentage(rows.accused[rows.real])
        miss_rates[augmentation] = compute_percentage(rows.spoof[rows.synthetic & ~rows.shifted] == "natural")
        yield Figure(
            f"  {augmentation} left out: {rows.real.sum()} real clips accused (peer: spoofs passed)",
            false_positive_rates[augmentation],
            "%",
            miss_rates[augmentation],
        )
    name = "an augmentation left out of training and calibration, worst"
    yield Figure(
        f"{name}: accused", max(false_positive_rates.values()), floor=5, target=2, **_ERROR_RATE_OPTIONS
    )
    yield Figure(
        f"{name}: spoofs passed", max(miss_rates.values()), floor=20, target=8, **_ERROR_RATE_OPTIONS
    )
