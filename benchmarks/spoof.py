"""Detection of synthetic and replayed speech on held-out pages, corpora and loudspeakers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks import det, tricks, verdicts
from benchmarks.report import Figure
from benchmarks.verdicts import compute_percentage
from ser.audio import effects
from ser.audio.encode import to_wav
from ser.experiments.scores import compute_equal_error_rate
from ser.models.pretrained import PRETRAINED_LAYOUT, load_pretrained_bundle
from ser.workflows.analysis.analyze import analyze
from training.cache import CACHE_DIRECTORY, cached
from training.data import detection, generators
from training.data.clips import Clips, load_clips
from training.data.corpora import FOLD_COUNT
from training.data.speech import extract_set_speech
from training.recipes import detector

_ERROR_RATE_OPTIONS = {"unit": "%", "lower_is_better": True}
_NEW_SENTENCES = (
    "Thunder rolled over the hills while the goats slept in their shed.",
    "Would you mind closing that window, since it is getting rather cold?",
    "Grandma, I have had an accident and I need money right away.",
    "Seventeen violins were stacked against the wall of the museum.",
    "Press one to speak to an adviser, or stay on the line.",
    "It took us all winter to learn how the old engine worked.",
)
# Two of Flite's voices join a person's recorded diphones.
_TTS_FLOORS = {"piper": 100, "espeak": 100, "flite": 80}
_OUTPUT_FORMATS = {
    "lossless": (np.asarray, True),
    "Opus": (partial(effects.apply_codec, codec="opus", bit_rate=26_000), True),
    "a phone line": (effects.simulate_phone_line, False),
}


def run(shared: Path) -> Iterator[Figure]:
    clips = detection.load_training_clips(shared)
    scores = detector.score_held_out(clips)
    yield from _measure_pages(scores[scores.on_page])
    yield from _measure_replays(shared, clips, scores)
    yield from _measure_robocalls(shared)
    yield from tricks.run(shared)
    yield from _measure_tts_engines()
    yield from _measure_confounds(clips[clips.has_speech & ~clips.table.shifted])
    yield from _measure_evaluation_corpora(shared, clips, scores)
    yield from _compare_front_ends(shared, scores[scores.set == "pages"])


def _compute_eer(rows: pd.DataFrame) -> float:
    return compute_equal_error_rate(rows.synthetic, rows.raw_synthetic)


def _measure_pages(scores: pd.DataFrame) -> Iterator[Figure]:
    bounds = {
        detection.UNAUGMENTED_CONDITION: {"floor": 7, "target": 3},
        "landline": {"floor": 9, "target": 4},
    }
    for condition, rows in scores.groupby("condition"):
        yield Figure(
            f"EER, left-out pages, {condition}",
            _compute_eer(rows),
            **bounds.get(condition, {}),
            **_ERROR_RATE_OPTIONS,
        )
    for corpus, rows in scores[scores.set == "pages"].groupby("corpus"):
        yield Figure(f"  as recorded: {corpus}", _compute_eer(rows), "%")


def _measure_robocalls(shared: Path) -> Iterator[Figure]:
    """Count verdicts on each call's main voice. The calls have no labels, so this says nothing of accuracy."""
    calls = sorted(shared.glob("robocalls/**/*.opus"))
    main_verdicts = pd.Series(
        max(analyze(call, model=load_pretrained_bundle()), key=lambda voice: voice.speech_s).spoof.verdict
        for call in calls
    )
    name = f"{len(calls)} robocalls given a verdict on origin"
    yield Figure(name, compute_percentage(main_verdicts != "unsure"), "%", floor=65, target=90)


def _measure_replays(shared: Path, clips: Clips, scores: pd.DataFrame) -> Iterator[Figure]:
    pairs = detection.add_detection_labels(load_clips(shared, "staged"))
    parts = []
    for fold in range(FOLD_COUNT):
        in_training = pairs.table.speaker.isin(
            clips.table.speaker[detection.select_training_rows(clips.table, fold)]
        )
        parts.append(
            detector.score_clips(detector.fit(clips, fold), pairs[(pairs.table.fold == fold) & ~in_training])
        )
    staged = pd.concat(parts)
    in_room = scores[scores.set == "in-room"]
    classified = verdicts.compute_held_out_verdicts(shared)
    eer = compute_equal_error_rate(staged.replay, staged.raw_replay)
    yield Figure(
        "simulated replay EER, unseen responses and speakers", eer, floor=20, target=5, **_ERROR_RATE_OPTIONS
    )
    eer = compute_equal_error_rate(in_room.replay, in_room.raw_replay)
    yield Figure("  with made-up loudspeakers and rooms, noise and treatments too", eer, "%")
    for verdict in ("replayed", "natural"):
        yield Figure(
            f"  simulated replays called {verdict}",
            compute_percentage(classified.spoof[classified.replay] == verdict),
            "%",
        )


def _measure_tts_engines() -> Iterator[Figure]:
    """Test the pretrained bundle on sentences that share no phrase with its training sentences."""
    rng = np.random.default_rng(1)
    for engine, voices in generators.VOICES.items():
        waveforms = [
            generators.synthesize_speech(engine, voice, rng, text)
            for voice in voices
            for text in _NEW_SENTENCES
        ]
        for title, (transform, has_floor) in _OUTPUT_FORMATS.items():
            predictions = [analyze(to_wav(transform(samples)))[0].spoof.verdict for samples in waveforms]
            detection_rate = 100 * np.mean(np.array(predictions) == "synthetic")
            yield Figure(
                f"{engine}'s {len(voices)} voices, new sentences, {title}: synthetic",
                detection_rate,
                "%",
                floor=_TTS_FLOORS[engine] if has_floor else None,
            )


def _measure_confounds(clips: Clips) -> Iterator[Figure]:
    table = clips.table
    prosody = clips.embeddings[:, PRETRAINED_LAYOUT.select_columns("prosody")]
    # Columns -10 to -6 are quantiles of the level.
    confounds = np.column_stack([table.speech_s, detection.compute_bandwidth(clips), prosody[:, -10:-5]])
    weights = detection.compute_synthesis_weights(table)
    weights = weights / weights.mean()
    scores = np.zeros(len(clips))
    for fold in range(FOLD_COUNT):
        test_mask = (table.fold == fold).to_numpy()
        model = HistGradientBoostingClassifier(max_depth=3, random_state=0)
        scores[test_mask] = model.fit(
            confounds[~test_mask], table.synthetic[~test_mask], weights[~test_mask]
        ).decision_function(confounds[test_mask])
    auc = 100 * roc_auc_score(table.synthetic, scores, sample_weight=weights)
    yield Figure(
        "control: AUC from duration, levels and bandwidth (chance: 50)",
        auc,
        floor=60,
        **_ERROR_RATE_OPTIONS,
    )


def _measure_evaluation_corpora(shared: Path, training: Clips, calibration: pd.DataFrame) -> Iterator[Figure]:
    """Score the evaluation corpora. They contain the LJ Speech voice, so it is excluded from training."""
    fit = detector.fit(training[~training.table.speaker.isin(["LJ", "en_US-ljspeech-medium"])])
    pretrained = load_pretrained_bundle()
    heads = replace(pretrained.heads, detector=detector.build_head(fit, calibration))
    bundle = replace(pretrained, heads=heads)
    rows = verdicts.classify_clips(bundle, detection.add_detection_labels(load_clips(shared, "evaluation")))
    recent = rows[rows.corpus.isin(["styletts2", "hierspeechpp"])].dropna(subset="synthetic_log_odds")
    eer = compute_equal_error_rate(recent.synthetic, recent.synthetic_log_odds)
    yield Figure("EER, styletts2 + hierspeechpp", eer, floor=20, target=9, **_ERROR_RATE_OPTIONS)
    for verdict in ("synthetic", "natural"):
        yield Figure(
            f"  their spoofs called {verdict}",
            compute_percentage(recent.spoof[recent.synthetic] == verdict),
            "%",
        )
    yield Figure(
        f"the evaluation corpora's {rows.real.sum()} real clips accused",
        compute_percentage(rows.accused[rows.real]),
        "%",
    )
    for corpus in ("loudspeaker", "asvspoof2017"):
        corpus_rows = rows[rows.corpus == corpus].dropna(subset="replay_log_odds")
        yield Figure(
            f"EER, real replays in {corpus}",
            compute_equal_error_rate(corpus_rows.replay, corpus_rows.replay_log_odds),
            "%",
        )
        for name, predictions in (
            ("replays", corpus_rows.spoof[corpus_rows.replay]),
            ("live clips", corpus_rows.spoof[corpus_rows.real]),
        ):
            for verdict in ("replayed", "natural"):
                yield Figure(
                    f"  {name} called {verdict}", (predictions == verdict).sum(), f"of {len(predictions)}"
                )


def _compare_front_ends(shared: Path, scores: pd.DataFrame) -> Iterator[Figure]:
    """Score the classic systems, which train on every page outside a fold despite shared speakers and generators."""
    waveforms = dict(
        zip(load_clips(shared, "pages").table["clip"], extract_set_speech(shared, "pages"), strict=True)
    )
    spoofed = scores.synthetic.to_numpy()
    folds = scores.fold.to_numpy()
    splits = [(folds != fold, folds == fold) for fold in range(FOLD_COUNT)]
    systems = cached(det.score_paper_systems)([waveforms[clip] for clip in scores["clip"]], spoofed, splits)
    for name, values in systems.items():
        yield Figure(f"EER, left-out pages, {name}", compute_equal_error_rate(spoofed, values), "%")
    det.write_curves(
        systems | {"Earmark": scores.raw_synthetic.to_numpy()}, spoofed, CACHE_DIRECTORY / "det.html"
    )
