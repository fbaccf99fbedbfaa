import time

import pytest

from harness.voices import load_example_waveform, make_silence
from ser.audio.encode import to_wav
from ser.errors import EarmarkError
from ser.runtime import quotas
from ser.runtime.quotas import LimitError, Visitor, consume_job_quota
from ser.runtime.tokens import generate_token
from ser.workflows.library import contributions


def test_job_quota_applies_per_browser_and_per_address(monkeypatch):
    monkeypatch.setenv("EARMARK_VISITOR_JOBS_PER_MINUTE", "1")
    shared_address = generate_token()
    visitors = [Visitor(generate_token(), shared_address) for _ in range(quotas.BROWSERS_PER_ADDRESS + 1)]
    for visitor in visitors[:-1]:
        consume_job_quota(visitor)
        with pytest.raises(LimitError, match=r"you have reached that\. Try again in \d+ seconds"):
            consume_job_quota(visitor)
    with pytest.raises(LimitError, match="your network"):
        consume_job_quota(visitors[-1])
    consume_job_quota(Visitor(visitors[-1].browser, generate_token()))

    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    consume_job_quota(visitors[0])


def test_storage_quota_applies_per_visitor_and_in_total(monkeypatch):
    monkeypatch.setenv("EARMARK_VISITOR_STORED_MB_PER_DAY", "1")
    monkeypatch.setenv("EARMARK_UNAPPROVED_MB", "2")
    first_visitor, second_visitor, third_visitor = (
        Visitor(generate_token(), generate_token()) for _ in range(3)
    )

    def contribute_clip(visitor, duration_s):
        waveform = make_silence(duration_s)
        waveform[: len(load_example_waveform())] = load_example_waveform()
        contributions.contribute_clip(to_wav(waveform), "neutral", generate_token(), visitor=visitor)

    contribute_clip(first_visitor, 25)
    with pytest.raises(LimitError, match=r"1 MB of clips a day.* 24 hours"):
        contribute_clip(first_visitor, 26)
    contribute_clip(second_visitor, 27)
    with pytest.raises(EarmarkError, match="wait for the admin's approval"):
        contribute_clip(third_visitor, 28)
    [pending_clip, _], _ = contributions.list_pending_clips(10)
    contributions.approve_clip(pending_clip.id, None)
    contribute_clip(third_visitor, 28)
