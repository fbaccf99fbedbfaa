import time

import pytest
from sqlalchemy import update

from db.study_revision import STUDY_TABLE_NAMES
from db.tables import Base, Vote
from harness.crowds import SimulatedListener, open_study
from ser.runtime.settings import read_settings
from ser.workflows.access.credentials import add_api_token
from ser.workflows.labels.clip_labels import read_emotion_consensus
from ser.workflows.labels.outcomes import IDLE_TIMEOUT_S
from ser.workflows.labels.results import load_study_results
from ser.workflows.library.browsing import set_metadata_column
from ser.workflows.library.corpora import delete_clips
from ser.workflows.recovery.backups import create_backup, restore_backup
from ser.workflows.store import transactions
from ser.workflows.studies.exclusion import set_excluded
from ser.workflows.studies.items import set_ruling


def add_votes(study, emotion):
    listener = SimulatedListener.join(study)
    listener.answer_all(emotion)
    return listener


def list_labels(study):
    return load_study_results(study).aggregations["emotion"].get_labels().fillna("").tolist()


def test_load_study_results_reuses_aggregation_after_unrelated_write():
    study = open_study(2)
    add_votes(study, "sad")
    aggregations = load_study_results(study).aggregations
    add_api_token("unrelated", 60)
    assert load_study_results(study).aggregations is aggregations


def test_load_study_results_follows_each_kind_of_write(database_backend):
    study = open_study(2, stopping="fixed")
    assert list_labels(study) == ["", ""]
    first = add_votes(study, "sad")
    assert list_labels(study) == ["sad", "sad"]
    second = add_votes(study, "angry")
    assert list_labels(study) == ["", ""]
    set_excluded(first.pseudonym, True)
    assert list_labels(study) == ["angry", "angry"]
    second.withdraw()
    assert list_labels(study) == ["", ""]
    items = load_study_results(study).items
    set_ruling(int(items.index[0]), "emotion", "happy")
    assert list_labels(study) == ["happy", ""]
    set_metadata_column(items.clip_id.tolist(), "emotion", "sad")
    assert load_study_results(study).items.intended.tolist() == [{"emotion": "sad"}] * 2
    delete_clips(items.clip_id.tolist()[1:])
    assert list_labels(study) == ["happy"]


def test_load_study_results_follows_write_of_other_server(database_backend):
    study = open_study(1)
    add_votes(study, "sad")
    assert list_labels(study) == ["sad"]
    settings = read_settings()
    other_server = transactions._open_cached.__wrapped__(settings.database_url or settings.database_file)
    with other_server.begin_write() as session:
        session.execute(update(Vote).values(answers={"emotion": "angry"}))
    assert list_labels(study) == ["angry"]


def test_load_study_results_follows_restore(tmp_path):
    study = open_study(1)
    create_backup(tmp_path / "before-votes")
    add_votes(study, "sad")
    assert list_labels(study) == ["sad"]
    restore_backup(tmp_path / "before-votes", replace=True)
    assert list_labels(study) == [""]


def test_load_study_results_derives_outcomes_from_current_time(monkeypatch):
    study = open_study(2)
    SimulatedListener.join(study)
    assert load_study_results(study).listeners.outcome.tolist() == ["working"]
    idle_time = time.time() + IDLE_TIMEOUT_S
    monkeypatch.setattr(time, "time", lambda: idle_time)
    assert load_study_results(study).listeners.outcome.tolist() == ["left"]


@pytest.mark.parametrize("table_name", sorted(STUDY_TABLE_NAMES))
def test_no_other_table_cascades_to_study_tables(table_name):
    assert {
        key.column.table.name for key in Base.metadata.tables[table_name].foreign_keys
    } <= STUDY_TABLE_NAMES


def test_consensus_of_one_clip_equals_that_of_all_clips(database_backend):
    study = open_study(4, stopping="fixed")
    items = load_study_results(study).items
    first_id, second_id, *_ = items.index.tolist()
    set_ruling(first_id, "emotion", "happy")
    assert read_emotion_consensus(items.clip_id.tolist()) == read_emotion_consensus()
    add_votes(study, "sad")
    add_votes(study, lambda item: "angry" if item.id == second_id else "sad")
    expected = read_emotion_consensus()
    assert [expected[clip_id].label for clip_id in items.clip_id] == ["happy", None, "sad", "sad"]
    for clip_id, consensus in expected.items():
        assert read_emotion_consensus([clip_id]) == {clip_id: consensus}
