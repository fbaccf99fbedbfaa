"""Stores, reads and erases shared results. They are not clips, so nothing lists, exports or learns from them."""

import json
import re
import time
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from db import shared_results
from db.tables import SharedResult
from ser.analysis.call_profile import CallResult
from ser.errors import EarmarkError
from ser.models.bundle import ModelBundle
from ser.runtime.quotas import MB, Visitor, consume_storage_quota
from ser.runtime.settings import read_settings
from ser.runtime.tokens import TOKEN_PATTERN, derive_token, hash_token
from ser.workflows.cases.storage import RESULT_ADAPTER
from ser.workflows.store.transactions import erase_transaction, read_transaction, write_transaction

MAX_LIFETIME_S = 30 * 24 * 3600
# It replaces the file's name, which often names a person.
_RECORDING_NAME = "Shared recording"


class MissingResultError(EarmarkError):
    def __init__(self) -> None:
        super().__init__("This link opens no result. It has expired, was deleted, or was not copied whole.")


@dataclass(frozen=True)
class ResultLink:
    """`token` opens the result. Times are seconds since 1970."""

    token: str
    created_at: float
    expires_at: float
    duration_s: float


def share_result(
    result: CallResult,
    playable: tuple[bytes, str],
    peak_heights: list[float],
    *,
    deletion_token: str,
    lifetime_s: float,
    browser: str = "",
    visitor: Visitor | None = None,
) -> ResultLink:
    """Store a consenting visitor's `result`, once for each `deletion_token`, and return its link.

    `playable` is the audio and its media type, and `peak_heights` its waveform. The link's token is
    `derive_token(deletion_token)`, so a recipient cannot compute the deletion link.
    """
    if not read_settings().sharing:
        raise EarmarkError("This server does not store results for sharing.")
    if not 0 < lifetime_s <= MAX_LIFETIME_S:
        raise EarmarkError(f"lifetime_s must be above 0 and at most {MAX_LIFETIME_S}, got {lifetime_s}.")
    analyses = tuple(replace(analysis, file=_RECORDING_NAME) for analysis in result.analyses)
    content = RESULT_ADAPTER.dump_python(replace(result, analyses=analyses), mode="json")
    audio, media_type = playable
    byte_count = len(audio) + len(json.dumps([content, peak_heights]))
    token = derive_token(deletion_token)
    erase_expired_results()
    with write_transaction() as session:
        if existing := session.get(SharedResult, token):
            return _to_link(existing)
        if shared_results.count_bytes(session) + byte_count > read_settings().shared_mb * MB:
            raise EarmarkError(
                "This server has no space for this result until others expire. Download a report and send that."
            )
        if visitor:
            consume_storage_quota(visitor, byte_count)
        now = time.time()
        row = SharedResult(
            token=token,
            browser_hash=hash_token(browser) if browser else None,
            created_at=now,
            expires_at=now + lifetime_s,
            duration_s=analyses[0].duration_s,
            byte_count=byte_count,
            media_type=media_type,
            peak_heights=peak_heights,
            result=content,
            audio=audio,
        )
        session.add(row)
        return _to_link(row)


def find_link(token: str) -> ResultLink | None:
    with read_transaction() as session:
        row = _find_row(session, token)
        return _to_link(row) if row else None


def list_browser_links(browser: str) -> list[ResultLink]:
    """Return the unexpired links that `browser` made, newest first."""
    with read_transaction() as session:
        return list(map(_to_link, shared_results.list_by_browser(session, hash_token(browser))))


def load_result(token: str, bundle: ModelBundle) -> tuple[ResultLink, CallResult, list[float], str]:
    """Return the link, the result, its waveform's peak heights and its audio's media type.

    Answers to questions that the viewer's `bundle` lacks are removed, since the admin's result has private ones.
    """
    with read_transaction() as session:
        row = _require_row(session, token)
        result = RESULT_ADAPTER.validate_python(row.result)
        names = {head.name for head in bundle.heads.choices} | {head.name for head in bundle.heads.questions}
        analyses = tuple(
            replace(
                analysis, answers={name: answer for name, answer in analysis.answers.items() if name in names}
            )
            for analysis in result.analyses
        )
        return _to_link(row), replace(result, analyses=analyses), row.peak_heights, row.media_type


def read_audio(token: str) -> tuple[bytes, str]:
    """Return the result's audio and its media type."""
    with read_transaction() as session:
        row = _require_row(session, token)
        return row.audio, row.media_type


def erase_result(token: str) -> None:
    """Erase the result, if it exists. The caller must check that the user made it or is the admin."""
    with erase_transaction() as session:
        shared_results.remove_by_token(session, token)


def erase_expired_results() -> None:
    with read_transaction() as session:
        if not shared_results.has_expired_results(session):
            return
    with erase_transaction() as session:
        shared_results.remove_expired(session)


def _find_row(session: Session, token: str) -> SharedResult | None:
    # PostgreSQL rejects a parameter that contains NUL.
    return shared_results.find_unexpired(session, token) if re.fullmatch(TOKEN_PATTERN, token) else None


def _require_row(session: Session, token: str) -> SharedResult:
    if row := _find_row(session, token):
        return row
    raise MissingResultError


def _to_link(row: SharedResult) -> ResultLink:
    return ResultLink(row.token, row.created_at, row.expires_at, row.duration_s)
