import time

import pytest

from db.tables import Clip
from harness.crowds import add_beeps
from ser.errors import EarmarkError
from ser.workflows.access import class_access
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.store.transactions import write_transaction

pytestmark = pytest.mark.usefixtures("database_backend")


def add_beep(corpus, **columns):
    [clip_id] = add_beeps([ClipMetadata()], corpus=corpus)
    with write_transaction() as session:
        for name, value in columns.items():
            setattr(session.get_one(Clip, clip_id), name, value)
    return clip_id


def test_class_link_opens_its_corpora_until_expiry_or_revocation(monkeypatch):
    clip_ids = [add_beep("lesson"), add_beep("private"), add_beep("private", published=True), 999]
    short_token = class_access.create_link(["lesson"], 60)
    long_token = class_access.create_link(["lesson"], 600)
    assert class_access.create_link(["private"], 60, short_token) == short_token
    assert [class_access.can_play_clip(clip_id, [short_token]) for clip_id in clip_ids] == [
        True,
        False,
        True,
        False,
    ]
    assert [class_access.can_play_clip(clip_id, ["guess"]) for clip_id in clip_ids] == [
        False,
        False,
        True,
        False,
    ]

    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert [class_access.list_accessible_corpora([token]) for token in (short_token, long_token)] == [
        [],
        ["lesson"],
    ]
    class_access.revoke_link(long_token)
    assert class_access.list_valid_links() == class_access.list_accessible_corpora([long_token]) == []


def test_class_link_excludes_a_clip_contributed_later():
    add_beep("Visitors")
    token = class_access.create_link(["Visitors"], 60)
    contributed_id = add_beep("Visitors", contributed=True)
    assert not class_access.can_play_clip(contributed_id, [token])
    assert class_access.list_shareable_corpora() == class_access.list_accessible_corpora([token]) == []
    with pytest.raises(EarmarkError, match="Only imported corpora"):
        class_access.create_link(["Visitors"], 60)
