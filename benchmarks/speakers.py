"""Speaker verification among held-out speakers of the same sex and age group."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ser
from benchmarks import resemblyzer_peer, speaker_sessions, verdicts
from benchmarks.report import Figure
from benchmarks.timing import measure_interleaved
from ser.analysis.attack_verdicts import classify_disguise
from ser.analysis.comparison import encode_speaker_sample
from ser.array_types import Float32Array
from ser.audio.decode import SAMPLE_RATE, decode
from ser.audio.encode import to_wav
from ser.audio.shift import shift_pitch
from ser.examples import NATURAL, get_example_path
from ser.experiments.scores import compute_equal_error_rate
from ser.models.embedding import compute_embedding
from ser.models.pretrained import load_pretrained_bundle
from ser.models.speaker_head import classify_pair
from ser.workflows.analysis import enrolment
from training import voice_conversion
from training.cache import cached
from training.data import detection
from training.data.clips import Clips
from training.data.corpora import EMOTION_CORPORA, FOLD_COUNT
from training.data.generators import PITCH_SHIFTERS, shift_pitch_with_tool
from training.data.sets import UNAUGMENTED_SETS
from training.data.speech import extract_speech
from training.recipes import speaker, speech
from training.voice_conversion import SPEAKER_GROUP_COLUMNS

_ERROR_RATE_OPTIONS = {"unit": "%", "lower_is_better": True}
_CLIPS_PER_SPEAKER = 12
_MIN_TRIALS = 400
_ENROLLED_SPEAKER_COUNT = 2000


def run(shared: Path) -> Iterator[Figure]:
    speaker_clips = speaker.load_training_clips(shared)
    yield from _measure_verdicts(speaker_clips)
    yield from speaker_sessions.run(shared, speaker_clips)
    yield from _compare_with_resemblyzer(shared, speaker_clips)
    yield from _measure_conversion(shared, speaker_clips)
    yield from _measure_pitch_restoration(shared, speaker_clips)
    yield from _measure_ranking_time(speaker_clips)


def _measure_verdicts(speaker_clips: Clips) -> Iterator[Figure]:
    """Yield verdict rates on pairs of one corpus and sex, with each fold's thresholds from the other folds."""
    parts = []
    for fold in range(FOLD_COUNT):
        trials = speaker.build_trials(speaker_clips, fold)
        llr = speaker.build_head(speaker_clips, fold).compute_llr(*speaker.stack_profiles(trials))
        parts.append(trials.assign(verdict=list(map(classify_pair, llr))))
    trials = pd.concat(parts).query("corpus != 'interviews'")
    style = np.where(trials.corpus.isin(EMOTION_CORPORA), "acted", "read")
    is_long = trials.speech_s >= speaker.LONG_SAMPLE_S
    rates = pd.crosstab(
        [style, trials.condition, is_long.rename("long"), trials.same], trials.verdict, normalize="index"
    )
    print((100 * rates).unstack().round(1).to_string())
    impostors = (trials.verdict == "same")[~trials.same].groupby(
        [trials.corpus[~trials.same], trials.condition[~trials.same]]
    )
    false_accepts = impostors.agg(verdicts.compute_percentage)[impostors.size() >= _MIN_TRIALS]
    name = f"two people called the same, worst of {len(false_accepts)}: {', '.join(false_accepts.idxmax())}"
    yield Figure(name, false_accepts.max(), floor=3, target=1, **_ERROR_RATE_OPTIONS)
    across = trials[(style == "read") & (trials.condition == speaker.ACROSS_SESSIONS)]
    for name, is_same, verdict, floor in (("one person", True, "same", 12), ("two", False, "different", 30)):
        rate = verdicts.compute_percentage(across.verdict[across.same == is_same] == verdict)
        yield Figure(
            f"across simulated sessions, read speech: {name} called {verdict}",
            rate,
            "%",
            floor=floor,
            target=80,
        )


def _compute_eer(
    first: Clips,
    first_embeddings: Float32Array,
    second: Clips | None = None,
    second_embeddings: Float32Array | None = None,
) -> float:
    """Return the equal error rate of pairs within one fold, corpus, sex and age group."""
    if second is None:
        second = first
        second_embeddings = first_embeddings
    keys = ["fold", "corpus", "sex", "is_child"]
    sides = (
        clips.table.assign(is_child=clips.table.age < 18)[[*keys, "speaker", "clip"]].reset_index()
        for clips in (first, second)
    )
    pairs = pd.merge(*sides, on=keys).query("clip_x != clip_y")
    similarities = np.vecdot(first_embeddings[pairs.index_x], second_embeddings[pairs.index_y])
    return compute_equal_error_rate(pairs.speaker_x == pairs.speaker_y, similarities)


def _compute_speaker_embeddings(
    speaker_clips: Clips, clips: Clips, embeddings: np.ndarray | None = None
) -> Float32Array:
    """Return each clip's speaker embedding from the projection that was fitted without its fold."""
    by_fold = [
        speaker.fit(speaker_clips, fold).embed_speakers(
            clips.embeddings if embeddings is None else embeddings
        )
        for fold in range(FOLD_COUNT)
    ]
    return np.array(by_fold)[clips.table.fold, np.arange(len(clips))]


def _sample_unaugmented_clips(speaker_clips: Clips, corpus: str, count: int = _CLIPS_PER_SPEAKER) -> Clips:
    rows = speaker_clips.table[
        (speaker_clips.table.corpus == corpus) & speaker_clips.table.set.isin(UNAUGMENTED_SETS)
    ]
    return speaker_clips[np.sort(rows.sample(frac=1, random_state=0).groupby("speaker").head(count).index)]


def _compare_with_resemblyzer(shared: Path, speaker_clips: Clips) -> Iterator[Figure]:
    for corpus, floor_ratio in (("speechocean762", 1.1), ("cremad", 1), ("hyke", 1)):
        test = _sample_unaugmented_clips(speaker_clips, corpus)
        peer_eer = _compute_eer(test, resemblyzer_peer.embed_files(shared, test.table.path.tolist()))
        earmark_eer = _compute_eer(test, _compute_speaker_embeddings(speaker_clips, test))
        yield Figure(
            f"speaker EER, {corpus} (peer: Resemblyzer)",
            earmark_eer,
            peer=peer_eer,
            floor=floor_ratio * peer_eer,
            target=peer_eer / 2,
            **_ERROR_RATE_OPTIONS,
        )
    ravdess = _sample_unaugmented_clips(speaker_clips, "ravdess", 60)
    yield Figure(
        "speaker EER, RAVDESS, across emotions",
        _compute_eer(ravdess, _compute_speaker_embeddings(speaker_clips, ravdess)),
        "%",
    )
    augmented = speaker_clips[
        speaker_clips.table.eval("corpus == 'speechocean762' and set == 'real-augmented'")
    ]
    yield Figure(
        "speaker EER, speechocean762, another augmentation on each side",
        _compute_eer(augmented, _compute_speaker_embeddings(speaker_clips, augmented)),
        "%",
    )


def _measure_conversion(shared: Path, speaker_clips: Clips) -> Iterator[Figure]:
    """Measure pairs of a clip enrolled under `whisper-small-7/1` and a clip from the current encoder.

    Both the conversion and the head are fitted without these clips.
    """
    old_features, clips = voice_conversion.compute_embedding_pairs(shared)
    train_mask = (clips.table.fold != 0).to_numpy()
    test_mask = ~train_mask & (clips.table.corpus == "speechocean762").to_numpy()
    test = clips[test_mask]

    def compute_enrolled_eer(voice_features: np.ndarray) -> float:
        enrolled = np.zeros(test.embeddings.shape, np.float32)
        enrolled[:, SPEAKER_GROUP_COLUMNS] = voice_features
        return _compute_eer(
            test,
            _compute_speaker_embeddings(speaker_clips, test, enrolled),
            test,
            _compute_speaker_embeddings(speaker_clips, test),
        )

    converted = voice_conversion.fit(old_features[train_mask], clips[train_mask])(old_features[test_mask])
    current_features = test.embeddings[:, SPEAKER_GROUP_COLUMNS]
    yield Figure(
        "speaker EER, enrolled by the last release (peer: enrolled today)",
        compute_enrolled_eer(converted),
        "%",
        compute_enrolled_eer(current_features),
    )
    yield Figure("  without the conversion", compute_enrolled_eer(old_features[test_mask]), "%")


@cached
def _shift_and_restore(shared: Path, rows: pd.DataFrame) -> tuple[Float32Array, Float32Array]:
    """Return each clip's embedding after a pitch shift of 4 to 8 semitones, and after restoring its pitch.

    The heads that estimate the shift are trained without the clip and the tool.
    """
    clips = detection.load_training_clips(shared)
    speech_clips = speech.load_training_clips(shared)
    bundles = [verdicts.fit_held_out_bundle(clips, speech_clips, fold) for fold in range(FOLD_COUNT)]
    rng = np.random.default_rng(0)
    shifted = []
    restored = []
    for row in rows.itertuples():
        tool = str(rng.choice(PITCH_SHIFTERS[row.fold]))
        semitones = int(rng.integers(4, 9) * rng.choice([-1, 1]))
        waveform = shift_pitch_with_tool(tool, decode(row.path).channels[0], semitones)
        detected_speech = extract_speech(waveform)
        speech_waveform = detected_speech if len(detected_speech) else waveform
        bundle = bundles[row.fold]
        embedding = compute_embedding(speech_waveform, bundle)
        scores = bundle.heads.detector(embedding[None]).mean(np.ones(1))
        estimated_semitones = classify_disguise(
            scores, (), bundle.thresholds, speech_s=len(speech_waveform) / SAMPLE_RATE
        ).semitones
        restored_embedding = (
            compute_embedding(shift_pitch(speech_waveform, -estimated_semitones), bundle)
            if estimated_semitones
            else embedding
        )
        shifted.append(embedding)
        restored.append(restored_embedding)
    return np.array(shifted), np.array(restored)


def _measure_pitch_restoration(shared: Path, speaker_clips: Clips) -> Iterator[Figure]:
    enrolled, questioned = (
        _sample_unaugmented_clips(speaker_clips, "speechocean762", count) for count in (_CLIPS_PER_SPEAKER, 2)
    )
    unshifted, shifted, restored = (
        _compute_eer(
            enrolled,
            _compute_speaker_embeddings(speaker_clips, enrolled),
            questioned,
            _compute_speaker_embeddings(speaker_clips, questioned, embeddings),
        )
        for embeddings in (questioned.embeddings, *_shift_and_restore(shared, questioned.table))
    )
    yield Figure(
        "speaker EER, one side shifted by 4 to 8 semitones, restored (peer: not restored)",
        restored,
        peer=shifted,
        floor=shifted / 2,
        target=unshifted + 3,
        **_ERROR_RATE_OPTIONS,
    )


def _measure_ranking_time(speaker_clips: Clips) -> Iterator[Figure]:
    clip = to_wav(decode(get_example_path(NATURAL)).channels[0][SAMPLE_RATE : 4 * SAMPLE_RATE])
    questioned = encode_speaker_sample(decode(clip), load_pretrained_bundle())
    with TemporaryDirectory() as home:
        os.environ["EARMARK_HOME"] = home
        for index, embedding in enumerate(speaker_clips.embeddings[:_ENROLLED_SPEAKER_COUNT]):
            enrolment.enrol_speaker(f"Speaker {index}", [replace(questioned, embedding=embedding)])
        ranking_s, analysis_s = measure_interleaved(
            lambda: enrolment.identify_speaker(questioned), lambda: ser.analyze(clip), rounds=20
        )
    yield Figure(
        "ranking against 2,000 enrolled speakers, as a share of one analysis",
        100 * ranking_s / analysis_s,
        floor=50,
        **_ERROR_RATE_OPTIONS,
    )
