"""Diarization of real single-microphone conversations, compared with Resemblyzer and spectral clustering."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import SpectralClustering

from benchmarks import resemblyzer_peer
from benchmarks.calls import unseen
from benchmarks.calls.splicing import Turn
from benchmarks.report import Figure
from benchmarks.timing import measure_interleaved
from benchmarks.verdicts import compute_percentage
from ser.analysis.results import Analysis
from ser.array_types import Waveform
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.spans import Span, intersect_sorted_spans, intersect_spans, merge_spans, sum_durations_s
from ser.errors import NoSpeechError
from training.data.corpora import read_corpora

_ERROR_RATE_OPTIONS = {"unit": "%", "lower_is_better": True}
# Embeddings per second: the rate of Resemblyzer's diarization example, and the rate of Earmark's blocks.
_DEFAULT_RATE = 16
_SPARSE_RATE = 4
# Each collection's floors for the right count and for speech given to the wrong person, in percent.
_FLOORS = {"indic, test": (80, 7), "indic": (75, 7), "sarawak": (50, 7), "ami": (None, 7)}


def _diarize_with_peer(waveform: Waveform, rate: int) -> list[Turn]:
    """Return the peer's turns, given the speaker count (two) and the speech spans. Each embedding covers 1.6 s."""
    from resemblyzer import normalize_volume

    [voice] = find_voices(Recording("talk", (waveform,)))
    _, embeddings, slices = resemblyzer_peer.load_encoder().embed_utterance(
        normalize_volume(waveform, -30, increase_only=True), return_partials=True, rate=rate
    )
    centers_s = [(window.start + window.stop) / 2 / SAMPLE_RATE for window in slices]
    half_s = 0.5 / rate
    speech_spans = [
        intersect_spans(voice.spans, Span(position - half_s, position + half_s)) for position in centers_s
    ]
    speech_indices = np.flatnonzero(list(map(len, speech_spans)))
    clustering = SpectralClustering(
        2, affinity="nearest_neighbors", n_neighbors=max(len(speech_indices) // 5, 2), random_state=0
    )
    labelled = zip(speech_indices, clustering.fit_predict(embeddings[speech_indices]), strict=True)
    return [
        (span.start_s, span.end_s, label) for position, label in labelled for span in speech_spans[position]
    ]


def _compute_error_rate(rows: pd.DataFrame, component: str = "confusion") -> float:
    return 100 * rows[component].sum() / rows.total.sum()


def iter_conversations(shared: Path) -> Iterator[tuple[str, Waveform, list[Turn]]]:
    """Yield each conversation's file name, waveform and reference turns."""
    for file, turns in pd.read_csv(shared / "conversations/turns.csv").groupby("file"):
        waveform = decode(shared / "conversations" / file).channels[0]
        yield file, waveform, list(turns[["start_s", "end_s", "speaker"]].itertuples(index=False))


def _label_collection(file: str) -> str:
    """Return a talk's collection. The odd-numbered Hindi talks are never used to choose a setting."""
    collection = file.partition("-")[0]
    is_test = collection == "indic" and int(Path(file).stem.rpartition("_")[2]) % 2
    return "indic, test" if is_test else collection


def _score_overlaps(reference_turns: list[Turn], call: list[Analysis]) -> dict[str, float]:
    """Return the seconds of overlap in the reference, in `call` and in both."""
    pairs = combinations(reference_turns, 2)
    expected = merge_spans(
        part for a, b in pairs if a[2] != b[2] for part in intersect_spans([Span(*a[:2])], Span(*b[:2]))
    )
    marked = merge_spans(span for voice in call for span in voice.overlaps)
    shared = intersect_sorted_spans(marked, expected)
    return {
        "overlap_s": sum_durations_s(expected),
        "marked_s": sum_durations_s(marked),
        "hit_s": sum_durations_s(shared),
    }


def measure_talks(shared: Path) -> Iterator[Figure]:
    fold = read_corpora(shared).query("corpus == 'conversations'").fold.iloc[0]
    rows = []
    for file, waveform, reference_turns in iter_conversations(shared):
        call = []
        with suppress(NoSpeechError):
            call = unseen.analyze(shared, fold, waveform)
        rows.append(
            {
                "collection": _label_collection(file),
                "people": len({turn[2] for turn in reference_turns}),
                "voices": len(call),
            }
            | unseen.compute_diarization_errors(reference_turns, unseen.list_turns(call))
            | _score_overlaps(reference_turns, call)
        )
    table = pd.DataFrame(rows)
    for collection, talks in table.groupby("collection"):
        count_floor, error_floor = _FLOORS[collection]
        is_right = talks.voices == talks.people
        yield Figure(
            f"{collection}, {len(talks)} talks: count right",
            compute_percentage(is_right),
            "%",
            floor=count_floor,
            target=95,
        )
        yield Figure(
            "  speech given to the wrong person",
            _compute_error_rate(talks),
            floor=error_floor,
            target=3,
            **_ERROR_RATE_OPTIONS,
        )
    # Sarawak's turns have no overlaps.
    totals = table[table.collection != "sarawak"][["overlap_s", "marked_s", "hit_s"]].sum()
    yield Figure("overlapped speech that is marked", 100 * totals.hit_s / totals.overlap_s, "%")
    yield Figure("  marked speech that is overlapped", 100 * totals.hit_s / (totals.marked_s or 1), "%")


def run(shared: Path) -> Iterator[Figure]:
    yield from measure_talks(shared)
    fold = read_corpora(shared).query("corpus == 'conversations'").fold.iloc[0]
    talks = [talk for talk in iter_conversations(shared) if len({turn[2] for turn in talk[2]}) == 2]
    two_speaker_waveforms = [waveform for _, waveform, _ in talks]

    def compute_confusion(find_turns: Callable[[Waveform], list[Turn]]) -> float:
        errors = [
            unseen.compute_diarization_errors(turns, find_turns(waveform)) for _, waveform, turns in talks
        ]
        return _compute_error_rate(pd.DataFrame(errors))

    peer = min(
        compute_confusion(partial(_diarize_with_peer, rate=rate)) for rate in (_DEFAULT_RATE, _SPARSE_RATE)
    )
    yield Figure(
        f"{len(talks)} two-person talks: wrong person (peer: Resemblyzer, told the count)",
        compute_confusion(lambda waveform: unseen.list_turns(unseen.analyze(shared, fold, waveform))),
        peer=peer,
        floor=peer,
        target=peer / 2,
        **_ERROR_RATE_OPTIONS,
    )
    earmark_s, peer_s, sparse_peer_s = measure_interleaved(
        lambda: [unseen.analyze(shared, fold, waveform) for waveform in two_speaker_waveforms],
        *(
            lambda rate=rate: [_diarize_with_peer(waveform, rate) for waveform in two_speaker_waveforms]
            for rate in (_DEFAULT_RATE, _SPARSE_RATE)
        ),
        rounds=1,
    )
    name = (
        f"with all verdicts ({earmark_s:.1f} s), times as fast as Resemblyzer "
        f"at its own {_DEFAULT_RATE} embeddings a second"
    )
    yield Figure(name, peer_s / earmark_s, "×", floor=2, target=5)
    yield Figure(f"  at {_SPARSE_RATE} embeddings a second", sparse_peer_s / earmark_s, "×")
