"""Saves, reads, edits and erases cases."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from db import cases
from db.tables import Case, CaseAudio, CaseAudioHash, CaseCall, CaseFingerprint, CaseShingle, CaseText
from ser.analysis.call_grouping import group_calls
from ser.analysis.call_profile import CallResult
from ser.errors import AudioError, EarmarkError
from ser.features.fingerprint import pack_detail
from ser.models.pretrained import load_pretrained_bundle
from ser.text.search_terms import join_pairs, split_terms
from ser.workflows.cases.preparation import PreparedCall
from ser.workflows.cases.voice_index import add_voices, clear_voice_cache
from ser.workflows.store.transactions import (
    erase_from_safety_copies,
    erase_transaction,
    read_transaction,
    write_transaction,
)

MAX_TITLE_LENGTH = 200
MAX_NOTES_LENGTH = 10_000
# A larger id would overflow the database's integer type.
_VALID_IDS = range(1, 2**31)
_ERASED_CALL_MESSAGE = "This call has been erased."
RESULT_ADAPTER = TypeAdapter(CallResult)


class MissingCaseError(EarmarkError):
    def __init__(self, case_id: object) -> None:
        super().__init__(f"There is no case {case_id}. It may have been erased.")


@dataclass(frozen=True)
class CaseSummary:
    id: int
    title: str
    notes: str
    created_at: float
    files: tuple[str, ...]


@dataclass(frozen=True)
class SavedCall:
    id: int
    result: CallResult


def normalize_details(title: str, notes: str) -> tuple[str, str]:
    """Return `title` and `notes` as they are stored. Raises `EarmarkError` if one is too long, or `title` is empty."""
    title = " ".join(_to_storable(title).split())
    notes = _to_storable(notes).strip()
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        raise EarmarkError(f"The title must have 1 to {MAX_TITLE_LENGTH} characters, got {len(title):,}.")
    if len(notes) > MAX_NOTES_LENGTH:
        raise EarmarkError(
            f"The notes must have at most {MAX_NOTES_LENGTH:,} characters, got {len(notes):,}."
        )
    return title, notes


def make_default_title(files: Sequence[str]) -> str:
    name = PurePath(_to_storable(files[0])).name[: MAX_TITLE_LENGTH // 2]
    return name if len(files) == 1 else f"{name} and {len(files) - 1:,} more"


def save_case(calls: Sequence[PreparedCall], title: str, notes: str = "") -> int:
    """Store `calls` as one case and return its id. If an identical case exists, return that one's id instead."""
    if not calls:
        raise EarmarkError("A case needs at least one call.")
    title, notes = normalize_details(title, notes)
    bundle = load_pretrained_bundle()
    results = group_calls([call.profile for call in calls], bundle)
    contents = [
        (hashlib.sha256(call.original).hexdigest(), _to_json(result))
        for call, result in zip(calls, results, strict=True)
    ]
    with write_transaction() as session:
        for case in cases.list_cases_with_file(session, contents[0][0]):
            if (case.title, case.notes) == (title, notes) and contents == [
                (sha256, result) for _, sha256, result in cases.read_case_calls(session, case.id)
            ]:
                return case.id
        case = Case(title=title, notes=notes)
        session.add(case)
        session.flush()
        for call, (sha256, result) in zip(calls, contents, strict=True):
            row = CaseCall(
                case_id=case.id, name=_to_storable(call.profile.result.file), sha256=sha256, result=result
            )
            session.add(row)
            session.flush()
            _add_call_contents(session, case, row.id, call)
            add_voices(session, row.id, call.profile.speakers, bundle.heads.speaker)
        return case.id


def update_case(case_id: int, title: str, notes: str) -> None:
    title, notes = normalize_details(title, notes)
    with write_transaction() as session:
        case = _get_case(session, case_id)
        case.title = title
        case.notes = notes
        for call in _read_calls(session, case_id):
            session.get_one(CaseText, call.id).terms = _join_terms(case, call.result)


def erase_cases(case_ids: Collection[int]) -> None:
    """Erase the cases with their audio and index entries, also from the safety copies. All must exist."""
    with erase_transaction() as session:
        keys = [(case_id, _get_case(session, case_id).created_at) for case_id in case_ids]
        cases.remove_cases(session, keys)
        erase_from_safety_copies(session, partial(cases.remove_cases, keys=keys))
    clear_voice_cache()


def count_cases() -> int:
    with read_transaction() as session:
        return cases.count_cases(session)


def get_cases_revision() -> tuple[int, int, float]:
    """Return a cache key that changes when a case is saved or erased."""
    with read_transaction() as session:
        return cases.compute_revision(session)


def list_cases(offset: int = 0, limit: int | None = None) -> list[CaseSummary]:
    """Return the cases, newest first."""
    with read_transaction() as session:
        return _summarize_cases(session, cases.list_cases(session, offset, limit))


def find_title(case_id: int) -> str | None:
    """Return the case's title, or None if it has been erased."""
    with read_transaction() as session:
        case = session.get(Case, case_id)
        return case.title if case else None


def resolve_case_id(reference: str) -> int:
    """Return the id that `reference` spells, or that of the one case with that title or with only that file."""
    if re.fullmatch("[0-9]{1,20}", reference):
        return int(reference)
    text = _to_storable(reference)
    case_ids = [case.id for case in list_cases() if case.title == text or case.files == (text,)]
    if not case_ids:
        raise MissingCaseError(repr(reference))
    if len(case_ids) > 1:
        raise EarmarkError(f"{reference!r} names the cases {', '.join(map(str, case_ids))}. Give a number.")
    return case_ids[0]


def load_case(case_id: int) -> tuple[CaseSummary, list[SavedCall]]:
    with read_transaction() as session:
        [summary] = _summarize_cases(session, [_get_case(session, case_id)])
        return summary, _read_calls(session, case_id)


def read_playback(call_id: int) -> bytes:
    """Return the call as an MP3 file."""
    with read_transaction() as session:
        if data := cases.read_playback(session, call_id):
            return data
    raise AudioError(_ERASED_CALL_MESSAGE)


def read_original(call_id: int) -> tuple[str, bytes]:
    """Return the name, without its directory, and the bytes of the call's file."""
    with read_transaction() as session:
        if row := cases.read_original(session, call_id):
            return PurePath(row.name).name, row.original
    raise AudioError(_ERASED_CALL_MESSAGE)


def _get_case(session: Session, case_id: int) -> Case:
    case = session.get(Case, case_id) if case_id in _VALID_IDS else None
    if not case:
        raise MissingCaseError(case_id)
    return case


def _read_calls(session: Session, case_id: int) -> list[SavedCall]:
    return [
        SavedCall(call_id, RESULT_ADAPTER.validate_python(result))
        for call_id, _, result in cases.read_case_calls(session, case_id)
    ]


def _summarize_cases(session: Session, rows: Sequence[Case]) -> list[CaseSummary]:
    names_by_case = defaultdict(list)
    for case_id, name in cases.list_call_names(session, [row.id for row in rows]):
        names_by_case[case_id].append(name)
    return [
        CaseSummary(row.id, row.title, row.notes, row.created_at, tuple(names_by_case[row.id]))
        for row in rows
    ]


def _to_storable(text: str) -> str:
    """Escape a file name's undecodable bytes, and replace NUL, which PostgreSQL cannot store."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\ufffd")


def _to_json(result: CallResult) -> dict[str, Any]:
    analyses = tuple(replace(analysis, file=_to_storable(analysis.file)) for analysis in result.analyses)
    return dict(RESULT_ADAPTER.dump_python(replace(result, analyses=analyses), mode="json"))


def _join_terms(case: Case, result: CallResult) -> str:
    details = " ".join([case.title, case.notes, *result.custom_names])
    terms = [*(term for term, _ in result.list_timed_terms()), *split_terms(details)]
    return " ".join([*terms, *join_pairs(terms)])


def _add_call_contents(session: Session, case: Case, call_id: int, call: PreparedCall) -> None:
    profile = call.profile
    session.add(CaseAudio(call_id=call_id, playback=call.playback, original=call.original))
    session.add(CaseText(call_id=call_id, terms=_join_terms(case, profile.result)))
    session.add(CaseFingerprint(call_id=call_id, detail=pack_detail(profile.fingerprint.reference_detail)))
    shingle_rows = [{"hash": value, "call_id": call_id} for value in set(profile.result.hash_shingles())]
    cases.insert_rows(session, CaseShingle, shingle_rows)
    hashes = profile.fingerprint.select_index_hashes()
    hash_rows = [
        {"hash": value, "call_id": call_id, "frame": frame}
        for value, frame in zip(hashes.values.tolist(), hashes.frames.tolist(), strict=True)
    ]
    cases.insert_rows(session, CaseAudioHash, hash_rows)
