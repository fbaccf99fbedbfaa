"""Searches the saved calls. The work is bounded by `limit`, and barely grows with the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from db import cases
from db.text_index import find_calls_by_terms
from ser.analysis.call_grouping import is_same_recording, is_same_voice
from ser.analysis.call_profile import CallProfile, CallResult, MatchKind
from ser.analysis.comparison import SpeakerSample, build_speaker_profiles, to_speaker_sample
from ser.analysis.encoding import encode_voices
from ser.audio.decode import Recording
from ser.audio.spans import Span
from ser.errors import EarmarkError
from ser.features.fingerprint import Fingerprint, compute_fingerprint, unpack_detail
from ser.features.fingerprint_search import AudioMatch, iter_audio_matches
from ser.models.bundle import ModelBundle
from ser.models.speaker_head import SAME_LLR, compute_similarities
from ser.runtime.blas import limit_blas_threads
from ser.runtime.progress import ProgressCallback
from ser.text.search_terms import join_pairs, score_shared_script, split_terms
from ser.text.transcript import Word
from ser.workflows.cases.storage import RESULT_ADAPTER
from ser.workflows.cases.voice_index import load_voice_index
from ser.workflows.store.transactions import read_transaction

_MAX_QUERY_TERMS = 100
_PHRASE_SCORE = 1.0
_ALL_WORDS_SCORE = 0.5
_DETAILS_SCORE = 0.25
# A script is looked up by a sample of its shingles: this many, or a quarter of a long one's.
_MIN_SAMPLED_SHINGLES = 48
# Calls that share only a stock phrase are candidates too, so more are checked than are returned.
_SCRIPT_CANDIDATES_PER_HIT = 2


@dataclass(frozen=True)
class CaseHit:
    """A saved call that matches from `start_s` to `end_s`, where its transcript has `text`.

    `score` is at most 1, and is comparable only within one kind of search.
    """

    case_id: int
    title: str
    call_id: int
    file: str
    score: float
    start_s: float
    end_s: float
    text: str


@dataclass(frozen=True)
class _Candidate:
    case_id: int
    title: str
    call_id: int
    result: CallResult

    def to_hit(self, score: float, span: Span, speaker: int | None = None) -> CaseHit:
        """Return a hit that quotes the first transcript segment in `span`, of `speaker` unless that is None."""
        analyses = self.result.analyses if speaker is None else [self.result.analyses[speaker]]
        segments = [segment for analysis in analyses for segment in analysis.transcript or ()]
        overlapping = (segment for segment in segments if segment.compute_overlap_s(span))
        first = min(overlapping, key=lambda segment: segment.start_s, default=None)
        return CaseHit(
            self.case_id,
            self.title,
            self.call_id,
            self.result.file,
            round(score, 4),
            round(span.start_s, 2),
            round(span.end_s, 2),
            first.text if first else "",
        )


@dataclass(frozen=True)
class _StoredFingerprints:
    """A `FingerprintIndex` in which ids are those of saved calls."""

    session: Session

    def find_postings(self, hash_values: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.array(cases.find_postings(self.session, hash_values.tolist()), np.int64).reshape(-1, 3)

    def read_detail(self, reference_id: int) -> NDArray[np.int8]:
        return unpack_detail(cases.read_fingerprint_detail(self.session, reference_id))


def search_text(text: str, limit: int) -> list[CaseHit]:
    """Return calls that have every word of `text`: as a phrase, then in any order, then with the title and notes.

    Among equals, the newest come first.
    """
    terms = split_terms(text)
    if not 0 < len(terms) <= _MAX_QUERY_TERMS:
        raise EarmarkError(f"The search text must have 1 to {_MAX_QUERY_TERMS} words, got {len(terms):,}.")
    with read_transaction() as session:
        call_ids = find_calls_by_terms(session, join_pairs(terms), limit) if len(terms) > 1 else []
        if len(call_ids) < limit:
            call_ids += find_calls_by_terms(session, terms, limit)
        candidates = _read_candidates(session, call_ids).values()
    hits = (candidate.to_hit(*_locate_terms(terms, candidate.result)) for candidate in candidates)
    return _rank_hits(hits, limit)


def search_recording(recording: Recording, limit: int) -> list[CaseHit]:
    """Return calls that share audio with `recording`. The score is the similarity of the spectrograms."""
    fingerprint = compute_fingerprint(recording.channels)
    with read_transaction() as session:
        matches = _find_audio_matches(session, fingerprint, limit)
    return _rank_hits(
        (candidate.to_hit(match.score, match.reference_span) for match, candidate in matches), limit
    )


def search_voices(samples: Sequence[SpeakerSample], bundle: ModelBundle, limit: int) -> list[CaseHit]:
    """Return calls with a voice that a comparison calls the same as one of `samples`. The score is the cosine."""
    head = bundle.heads.speaker
    voices, profiles = load_voice_index(head)
    if not voices:
        return []
    hits = []
    queries = build_speaker_profiles(samples, head)
    with read_transaction() as session:
        for sample, query in zip(samples, queries, strict=True):
            llr = head.compute_llr(query, profiles)
            indices = np.flatnonzero(llr >= SAME_LLR)
            indices = indices[np.argsort(-llr[indices], kind="stable")][:limit]
            candidates = _read_candidates(session, [voices[index][0] for index in indices])
            for index in indices:
                call_id, speaker = voices[index]
                # The call may have been erased since the index was loaded.
                if not (candidate := candidates.get(call_id)):
                    continue
                analysis = candidate.result.analyses[speaker]
                if is_same_voice(llr[index], sample.summary, analysis, bundle):
                    score = min(float(compute_similarities(query, profiles[index])), 1)
                    hits.append(candidate.to_hit(score, analysis.turns[0], speaker))
    return _rank_hits(hits, limit)


@limit_blas_threads()
def search_recording_voices(
    recording: Recording, bundle: ModelBundle, limit: int, progress: ProgressCallback | None = None
) -> list[CaseHit]:
    """Return `search_voices` for every speaker in `recording`."""
    voices = encode_voices(recording, bundle, progress)
    return search_voices([to_speaker_sample(recording.name, voice) for voice in voices], bundle, limit)


def search_script(result: CallResult, limit: int) -> list[CaseHit]:
    """Return calls that follow the script of `result`. The score is the proportion of shared word sequences."""
    shingles = set(result.hash_shingles())
    sample = sorted(shingles)[: max(_MIN_SAMPLED_SHINGLES, len(shingles) // 4)]
    hits = []
    with read_transaction() as session:
        counts = cases.count_shingle_hits(session, sample, limit)
        call_ids = [call_id for call_id, _ in counts.most_common(_SCRIPT_CANDIDATES_PER_HIT * limit)]
        for candidate in _read_candidates(session, call_ids).values():
            saved_shingles = candidate.result.hash_shingles()
            if score := score_shared_script(shingles, set(saved_shingles)):
                timed_terms = zip(saved_shingles, candidate.result.list_timed_terms(), strict=False)
                words = [word for shingle, (_, word) in timed_terms if shingle in shingles]
                hits.append(candidate.to_hit(score, _get_extent(words)))
    return _rank_hits(hits, limit)


def find_related_calls(
    profile: CallProfile, bundle: ModelBundle, limit: int
) -> dict[MatchKind, list[CaseHit]]:
    """Return the saved calls that share the recording, the script or a voice of a new call."""
    with read_transaction() as session:
        matches = _find_audio_matches(session, profile.fingerprint, limit)
    recording_hits = (
        candidate.to_hit(match.score, match.reference_span)
        for match, candidate in matches
        if is_same_recording(match, profile.result, candidate.result)
    )
    return {
        "recording": _rank_hits(recording_hits, limit),
        "script": search_script(profile.result, limit),
        "voice": search_voices(profile.speakers, bundle, limit),
    }


def _find_audio_matches(
    session: Session, fingerprint: Fingerprint, limit: int
) -> list[tuple[AudioMatch, _Candidate]]:
    matches = list(islice(iter_audio_matches(fingerprint, _StoredFingerprints(session)), limit))
    candidates = _read_candidates(session, [match.reference_id for match in matches])
    return [(match, candidates[match.reference_id]) for match in matches]


def _read_candidates(session: Session, call_ids: Sequence[int]) -> dict[int, _Candidate]:
    return {
        call_id: _Candidate(case_id, title, call_id, RESULT_ADAPTER.validate_python(result))
        for case_id, title, call_id, result in cases.read_calls(session, call_ids)
    }


def _rank_hits(hits: Iterable[CaseHit], limit: int) -> list[CaseHit]:
    """Return each call's best hit, by score and then newest first."""
    best_by_call: dict[int, CaseHit] = {}
    for hit in sorted(hits, key=lambda hit: (hit.score, hit.call_id), reverse=True):
        best_by_call.setdefault(hit.call_id, hit)
    return list(best_by_call.values())[:limit]


def _get_extent(words: Sequence[Word]) -> Span:
    return Span(min(word.start_s for word in words), max(word.end_s for word in words))


def _locate_terms(terms: list[str], result: CallResult) -> tuple[float, Span]:
    """Return the score of a call that the full-text index found, and the span to play."""
    timed_terms = result.list_timed_terms()
    spoken_terms = [term for term, _ in timed_terms]
    for index, term in enumerate(spoken_terms):
        if term == terms[0] and spoken_terms[index : index + len(terms)] == terms:
            return _PHRASE_SCORE, _get_extent([word for _, word in timed_terms[index : index + len(terms)]])
    score = _ALL_WORDS_SCORE if set(terms) <= set(spoken_terms) else _DETAILS_SCORE
    # The longest term is likely the rarest.
    longest = max((term for term in terms if term in spoken_terms), key=len, default=None)
    return score, Span(0, 0) if longest is None else timed_terms[spoken_terms.index(longest)][1]
