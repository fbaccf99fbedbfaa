"""Stores of real robocalls, padded with made-up cases."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soxr
from sqlalchemy import Connection, func, select

from db.tables import CaseCall, CaseSpeakerEmbedding
from harness.fake_transcriber import FakeTranscriber
from ser.analysis.call_profile import CallResult
from ser.audio.decode import SAMPLE_RATE, decode
from ser.features.fingerprint import compute_fingerprint, pack_detail
from ser.models.pretrained import load_pretrained_bundle
from ser.models.scorers import l2_normalize
from ser.text.search_terms import hash_shingles, join_pairs, split_terms
from ser.workflows.cases.preparation import PreparedCall, prepare_files
from ser.workflows.cases.storage import RESULT_ADAPTER
from ser.workflows.store.transactions import write_transaction

_SPEEDS = (0.9, 0.95, 1, 1.05, 1.1)
_REPLACED_WORD_PROPORTION = 0.1


@dataclass(frozen=True)
class FillerSource:
    """What made-up cases are drawn from.

    Attributes:
        results: A stored result for each real script, with that script's terms.
        audio_hashes: Those of real calls played backwards, which collide as often as unrelated calls' do.
        detail: The packed fingerprint of one such call.
    """

    results: list[tuple[dict, list[str]]]
    audio_hashes: np.ndarray
    hashes_per_call: int
    detail: bytes
    speaker_embeddings: np.ndarray


def use_store(url: str) -> AbstractContextManager:
    return patch.dict(os.environ, EARMARK_DATABASE_URL=url)


def prepare_robocall(path: Path, transcript: str) -> PreparedCall:
    """Analyze the call, and give it the publisher's `transcript`."""
    [call] = prepare_files([path], load_pretrained_bundle(), FakeTranscriber(transcript))
    return call


def make_filler_source(calls: Sequence[PreparedCall], transcripts: Sequence[str]) -> FillerSource:
    audio_hashes = []
    for call in calls:
        reversed_waveform = decode(call.original).channels[0][::-1].copy()
        for speed in _SPEEDS:
            fingerprint = compute_fingerprint(
                [soxr.resample(reversed_waveform, speed * SAMPLE_RATE, SAMPLE_RATE)]
            )
            audio_hashes.append(fingerprint.select_index_hashes().values)
    profile = next(call.profile for call in calls if len(call.profile.speakers) == 1)
    voices = profile.extract_voices(decode(profile.result.file))
    results: list[CallResult] = [
        profile.with_words(FakeTranscriber(transcript).transcribe(voices)).result
        for transcript in transcripts
    ]
    embeddings = np.array([sample.embedding for call in calls for sample in call.profile.speakers])
    return FillerSource(
        [
            (RESULT_ADAPTER.dump_python(result, mode="json"), split_terms(transcript))
            for result, transcript in zip(results, transcripts, strict=True)
        ],
        np.concatenate(audio_hashes),
        round(np.mean([len(values) for values in audio_hashes])),
        pack_detail(fingerprint.reference_detail),
        load_pretrained_bundle().heads.speaker.build_profiles(
            embeddings, [sample.summary.speech_s for call in calls for sample in call.profile.speakers]
        ),
    )


def add_filler_cases(source: FillerSource, count: int) -> None:
    """Add `count` cases without audio. Each follows a real script, so word and script matches grow with the store."""
    rng = np.random.default_rng(0)
    with write_transaction() as session:
        first_id = session.scalar(select(func.max(CaseCall.id))) + 1
        ids = range(first_id, first_id + count)
        digest = session.scalars(select(CaseSpeakerEmbedding.head_digest)).first()
        scripts = [source.results[index] for index in rng.integers(len(source.results), size=count)]
        terms = [
            [
                f"name{rng.integers(10**5)}" if rng.random() < _REPLACED_WORD_PROPORTION else term
                for term in script
            ]
            for _, script in scripts
        ]
        known = source.speaker_embeddings
        embeddings = l2_normalize(rng.multivariate_normal(known.mean(axis=0), np.cov(known.T), count))
        hashes = rng.choice(source.audio_hashes, count * source.hashes_per_call)
        hashes_order = hashes.argsort()
        call_offsets, frames = np.divmod(hashes_order, source.hashes_per_call)
        rows_by_table = {
            "cases (id, title, notes, created_at)": ((id, "Made up", "", 0) for id in ids),
            "case_calls (id, case_id, name, sha256, result)": (
                (id, id, "made-up.wav", str(id), json.dumps(result))
                for id, (result, _) in zip(ids, scripts, strict=True)
            ),
            "case_texts (call_id, terms)": (
                (id, " ".join(words + join_pairs(words))) for id, words in zip(ids, terms, strict=True)
            ),
            "case_shingles (hash, call_id)": sorted(
                (value, id)
                for id, words in zip(ids, terms, strict=True)
                for value in set(hash_shingles(words))
            ),
            "case_fingerprints (call_id, detail)": ((id, source.detail) for id in ids),
            "case_audio_hashes (hash, call_id, frame)": zip(
                hashes[hashes_order].tolist(),
                (first_id + call_offsets).tolist(),
                (3 * frames).tolist(),
                strict=True,
            ),
            "case_speaker_embeddings (call_id, speaker, head_digest, embedding)": (
                (id, 0, digest, embedding.astype("<f2").tobytes())
                for id, embedding in zip(ids, embeddings, strict=True)
            ),
        }
        _load_rows(session.connection(), rows_by_table)


def _load_rows(connection: Connection, rows_by_table: dict[str, Iterator[tuple]]) -> None:
    """Insert rows through the driver's bulk interface. A key is a table's name with its list of columns."""
    cursor = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        cursor.execute("PRAGMA cache_size = -200000")
        for table, rows in rows_by_table.items():
            cursor.executemany(f"INSERT INTO {table} VALUES (?{', ?' * table.count(',')})", rows)
        cursor.execute("PRAGMA cache_size = -2000")
        return
    # The first setting skips the foreign key checks.
    cursor.execute(
        "SET LOCAL session_replication_role = replica; SET LOCAL idle_in_transaction_session_timeout = 0"
    )
    for table, rows in rows_by_table.items():
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    cursor.execute("ANALYZE")
