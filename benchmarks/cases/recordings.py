"""How often a search by recording finds degraded copies, and how often it accepts other audio."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.report import Figure
from ser.array_types import Waveform
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.effects import add_noise, apply_codec
from ser.audio.spans import Span
from ser.features.fingerprint import compute_fingerprint
from ser.features.fingerprint_search import MemoryIndex, iter_audio_matches
from ser.text.search_terms import hash_shingles, split_terms
from ser.workflows.cases.preparation import PreparedCall
from ser.workflows.cases.search import CaseHit, search_recording
from training.data.codecs import apply_sox_codec

_EXCERPT_LENGTH = 5 * SAMPLE_RATE
_EXCERPTS_PER_CALL = 4
_MIN_SPEECH_S = 1
_LIMIT = 100
# The settings were chosen with the first three actors.
_RAVDESS_ACTORS = range(4, 14)


def _search_waveform(waveform: Waveform) -> list[CaseHit]:
    return search_recording(Recording("query", (waveform,)), _LIMIT)


def _read_waveform(path: Path) -> Waveform:
    return decode(path).channels[0]


def _draw_excerpt_starts(call: PreparedCall, sample_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the first samples of random excerpts that hold speech. Some calls end in a long silence."""
    speech = [span for location in call.profile.voice_locations for span in location.spans]

    def has_speech(start: int) -> bool:
        excerpt = Span(start / SAMPLE_RATE, (start + _EXCERPT_LENGTH) / SAMPLE_RATE)
        return sum(map(excerpt.compute_overlap_s, speech)) >= _MIN_SPEECH_S

    starts = rng.integers(max(sample_count - _EXCERPT_LENGTH, 1), size=20 * _EXCERPTS_PER_CALL)
    return np.array(list(filter(has_speech, starts))[:_EXCERPTS_PER_CALL])


def measure_saved_calls(shared: Path, calls: Sequence[PreparedCall]) -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    noises = [_read_waveform(path) for path in sorted((shared / "acoustics/noise").iterdir())[1::2]]

    def add_real_noise(waveform: Waveform, snr_db: float) -> Waveform:
        return add_noise(waveform, noises[rng.integers(len(noises))], snr_db=snr_db)

    # The floor and the target apply where the flag is true.
    conditions = [
        ("GSM", True, lambda excerpt: apply_sox_codec(excerpt, "gsm")),
        (
            "white noise at 10 dB",
            True,
            lambda excerpt: add_noise(excerpt, rng.normal(size=len(excerpt)), snr_db=10),
        ),
        ("real noise at 10 dB", True, lambda excerpt: add_real_noise(excerpt, 10)),
        (
            "real noise at 10 dB, then GSM",
            True,
            lambda excerpt: apply_sox_codec(add_real_noise(excerpt, 10), "gsm"),
        ),
        ("real noise at 0 dB", False, lambda excerpt: add_real_noise(excerpt, 0)),
    ]
    outcomes = defaultdict(list)
    errors_s = []
    for call in calls:
        waveform = decode(call.original).channels[0]
        for start in _draw_excerpt_starts(call, len(waveform), rng):
            for name, _, degrade in conditions:
                hits = _search_waveform(degrade(waveform[start : start + _EXCERPT_LENGTH]))
                source_hits = [hit for hit in hits if hit.file == call.profile.result.file]
                outcomes[name].append(bool(source_hits))
                errors_s += [abs(hit.start_s - start / SAMPLE_RATE) for hit in source_hits]
    for name, is_required, _ in conditions:
        bounds = {"floor": 95, "target": 99} if is_required else {}
        yield Figure(
            f"5 s found through {name}, of {len(outcomes[name])}",
            100 * np.mean(outcomes[name]),
            "%",
            **bounds,
        )
    yield Figure("hits that start within 0.1 s of the excerpt", 100 * np.mean(np.less(errors_s, 0.1)), "%")


def measure_unsaved_recordings(
    shared: Path, saved_files: Sequence[Path], transcripts: Mapping[Path, str]
) -> Iterator[Figure]:
    """Measure false matches of 5 s excerpts that are in no saved case. Half of them are encoded with GSM."""

    def iter_hits(path: Path) -> Iterator[list[CaseHit]]:
        waveform = _read_waveform(path)
        for index in range(len(waveform) // _EXCERPT_LENGTH):
            excerpt = waveform[index * _EXCERPT_LENGTH : (index + 1) * _EXCERPT_LENGTH]
            yield _search_waveform(apply_sox_codec(excerpt, "gsm") if index % 2 else excerpt)

    def share_words(first: Path, second: Path) -> bool:
        first_shingles, second_shingles = (
            set(hash_shingles(split_terms(transcripts.get(path, "")))) for path in (first, second)
        )
        return len(first_shingles & second_shingles) >= 5

    other_files = [*shared.glob("corpora/librispeech/audio/*"), *shared.glob("conversations/*.opus")]
    # Campaigns reuse their recordings, and nothing says which. So only a hit with other words is surely false.
    outcomes = [
        any(not share_words(path, Path(hit.file)) for hit in hits)
        for path in sorted({*other_files, *transcripts} - set(saved_files))
        for hits in iter_hits(path)
    ]
    yield Figure(
        f"5 s of unsaved calls, talks and readings that match, of {len(outcomes):,}",
        100 * np.mean(outcomes),
        "%",
        floor=1,
        target=0.1,
        lower_is_better=True,
    )


def measure_short_clips(shared: Path) -> Iterator[Figure]:
    """Index RAVDESS's first takes. Each has a second with the same actor, sentence, emotion and intensity."""
    first_paths = [
        path
        for actor in _RAVDESS_ACTORS
        for path in sorted(shared.glob(f"corpora/ravdess/audio/Actor_{actor:02}/*-01-{actor:02}.opus"))
    ]
    first_takes = list(map(_read_waveform, first_paths))
    index = MemoryIndex([compute_fingerprint([waveform]) for waveform in first_takes])

    def find_ids(waveform: Waveform) -> list[int]:
        return [match.reference_id for match in iter_audio_matches(compute_fingerprint([waveform]), index)]

    copies = (apply_codec(0.2 * take[4321:-3000], "mp3", bit_rate=24_000) for take in first_takes)
    is_detected = [take_id in find_ids(copy) for take_id, copy in enumerate(copies)]
    yield Figure(
        f"trimmed, quieter MP3 copies of 3 s clips found, of {len(is_detected)}",
        100 * np.mean(is_detected),
        "%",
    )
    second_paths = (path.with_stem(f"{path.stem[:-5]}02{path.stem[-3:]}") for path in first_paths)
    is_matched = [bool(find_ids(_read_waveform(path))) for path in second_paths]
    yield Figure(
        f"the actor's other take matches, of {len(is_matched)}",
        100 * np.mean(is_matched),
        "%",
        floor=1,
        lower_is_better=True,
    )
