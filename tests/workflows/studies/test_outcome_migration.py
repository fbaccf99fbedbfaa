"""Migration 0008, on listeners and studies as release d6f82e2 stored them."""

import csv
import io

from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import select, text

from db.schema import MIGRATIONS_DIRECTORY
from db.tables import Listener, Study
from harness.crowds import SimulatedListener, open_study
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import find_study
from ser.workflows.store.transactions import write_transaction
from ser.workflows.studies import exclusion, manage
from ser.workflows.studies.export import export_table

# worker id -> answers of 3, stored stage, excluded, expected outcome
STORED_LISTENERS = {
    "AFINISHED": (3, "finished", False, "finished"),
    "AREPLACED": (3, "finished", True, "careless"),
    "ACOMPLETE": (3, "clips", False, "finished"),
    "APARTIAL": (1, "clips", False, "left"),
    "ALEFT": (1, "left", False, "left"),
    "ASCREENED": (0, "screened_out", False, "screened_out"),
    "ACARELESS": (3, "careless", True, "careless"),
    "ASTOPPED": (1, "careless", True, "careless"),
}


def rerun_migration(connection):
    for statement in (
        "DROP TABLE former_listeners",
        "ALTER TABLE studies DROP COLUMN stopped_at",
        "ALTER TABLE listeners DROP COLUMN work_complete",
    ):
        connection.execute(text(statement))
    with Operations.context(MigrationContext.configure(connection)):
        ScriptDirectory(str(MIGRATIONS_DIRECTORY)).get_revision("0008").module.upgrade()


def test_migration_keeps_the_records_of_a_closed_mechanical_turk_study():
    study = open_study(3, stopping="fixed", votes_wanted=20)
    for worker_id, (answer_count, *_) in STORED_LISTENERS.items():
        listener = SimulatedListener.join(study, worker_id)
        for _ in range(answer_count):
            listener.answer(listener.queue().tokens[0], "sad")
    codes = list(load_study_results(study).listeners.code)
    with write_transaction() as session:
        study_row = session.get_one(Study, study.id)
        study_row.state = "closed"
        study_row.design = study_row.design | {"platform": "mturk"}
        for row in session.scalars(select(Listener)):
            _, row.stage, row.excluded, _ = STORED_LISTENERS[row.worker_id]
            row.platform = "mturk"
            row.submission_id = f"task-{row.worker_id}"
            row.active_at -= 3600
    with write_transaction() as session:
        rerun_migration(session.connection())

    study = find_study(study.slug)
    assert study.design.platform == "other"
    manage.update_design(study.slug, study.design)
    rows = list(csv.DictReader(io.StringIO(export_table(study, "outcomes").decode("utf-8-sig"))))
    assert [(row["platform"], row["worker_id"], row["submission_id"], row["outcome"]) for row in rows] == [
        ("mturk", worker_id, f"task-{worker_id}", stored[-1])
        for worker_id, stored in STORED_LISTENERS.items()
    ]
    assert [row["code"] for row in rows] == codes

    for pseudonym in load_study_results(study).listeners.index[-2:]:
        exclusion.set_excluded(pseudonym, False)
    assert list(load_study_results(study).listeners.outcome[-2:]) == ["finished", "left"]
