"""The papers' claims, each as the difference between two experiments on the same speakers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.experiments.cells import CORPORA, Cell, evaluate_cell
from benchmarks.report import print_table
from ser.audio.cleanup import DENOISERS
from ser.experiments.conditions import CONDITION_TITLES
from ser.experiments.folds import Fold
from ser.workflows.experiments.dataset import Dataset

# (classifier, condition, whether the condition also applies to training)
_DENOISING_CASES = [
    *(("svm", condition, False) for condition in CONDITION_TITLES),
    ("svm", "noisy", True),
    ("svm", "phone", True),
    *(("hmm", condition, False) for condition in CONDITION_TITLES),
]


def _format_gain(after: Cell, before: Cell) -> str:
    gain = after.compute_gain_over(before)
    return f"{gain.value:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})".replace("-", "−")


def _set_pitch_from_sex(dataset: Dataset) -> Dataset:
    """Replace the pitch input with a value that identifies each speaker's true sex."""
    inputs = dataset.training.copy()
    inputs["pitch"][:, 0] = np.where(dataset.clips.sex == "f", 220, 110)
    return replace(dataset, training=inputs, testing=inputs)


def _split_folds_by_speaker(dataset: Dataset) -> Dataset:
    speakers = dataset.clips.speaker.to_numpy()
    folds = [
        Fold(train[speakers[train] == speaker], test[speakers[test] == speaker])
        for train, test in dataset.folds
        for speaker in np.unique(speakers[test])
    ]
    return replace(dataset, folds=folds)


def run(shared: Path) -> None:
    single_speaker_options = {"transform": _split_folds_by_speaker, "split": "own-voice"}
    comparisons = [
        ("Sex from pitch", "sexes together", ("by-sex", {}), "pca-svm"),
        ("The true sex", "sexes together", ("by-sex", {"transform": _set_pitch_from_sex}), "pca-svm"),
        ("Local and global features", "global alone", ("local-global", {}), "svm"),
        ("Local and global features", "local alone", ("local-global", {}), "hmm-svm"),
        ("SVM, own voice added", "other voices", ("svm", {"split": "own-voice"}), "svm"),
        ("SVM, own voice alone", "other voices", ("svm", single_speaker_options), "svm"),
        ("Encoder head, own voice added", "other voices", ("earmark", {"split": "own-voice"}), "earmark"),
        ("SVM, level kept", "level normalised", ("svm", {"normalise": False}), "svm"),
    ]
    rows = []
    for variant_title, baseline_title, (name, options), baseline_classifier in comparisons:
        rows.append([variant_title, baseline_title])
        for corpus in CORPORA:
            variant = evaluate_cell(shared, corpus, name, **options)
            rows[-1] += [
                f"{variant.ua.value:.1f}",
                _format_gain(variant, evaluate_cell(shared, corpus, baseline_classifier)),
            ]
    headings = (heading for title in CORPORA.values() for heading in (f"{title}: UA", "gain"))
    print_table(["this", "against", *headings], rows)

    rows = []
    for name, condition, matched in _DENOISING_CASES:
        baseline, *denoised = (
            evaluate_cell(shared, "emodb", name, condition=condition, matched=matched, denoise=denoiser)
            for denoiser in ("none", *DENOISERS)
        )
        condition_title = CONDITION_TITLES[condition]
        if matched:
            condition_title += ", in training too"
        rows.append(
            [
                name.upper(),
                condition_title,
                f"{baseline.ua.value:.1f}",
                *(_format_gain(result, baseline) for result in denoised),
            ]
        )
    print_table(["method", "test clips", "UA without denoising", *DENOISERS], rows)
