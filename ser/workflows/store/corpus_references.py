"""References to corpora by name, in class links and experiment runs.

A reference must never come to mean another corpus of the same name.
"""

from itertools import count

from sqlalchemy.orm import Session

from db import access, clips, experiments, recordings
from db.experiments import UNFINISHED_STATES

# An import normalizes whitespace in a corpus's name, so no name contains this marker.
_DELETED_MARKER = "\N{NO-BREAK SPACE}(deleted"


def has_corpus(session: Session, name: str) -> bool:
    return clips.has_corpus_clips(session, name) or bool(recordings.list_by_corpora(session, [name]))


def rename_references(session: Session, old_name: str, new_name: str) -> None:
    for link in access.list_class_links(session):
        link.corpora = [new_name if name == old_name else name for name in link.corpora]
    _rename_in_runs(session, old_name, new_name)


def detach_deleted_corpora(session: Session) -> None:
    """Remove each corpus that no longer exists from class links, and mark it as deleted in its runs."""
    for link in access.list_class_links(session):
        link.corpora = [name for name in link.corpora if has_corpus(session, name)]
    runs = experiments.list_all_runs(session)
    run_corpora = {name for run in runs for name in run.recipe.get("corpora", ())}
    for name in run_corpora:
        if _DELETED_MARKER in name or has_corpus(session, name):
            continue
        for run in runs:
            if run.state in UNFINISHED_STATES and name in run.recipe.get("corpora", ()):
                run.state = "cancelled"
                run.message = f"The corpus {name} was deleted."
        suffixes = (f" {number}" if number > 1 else "" for number in count(1))
        candidates = (f"{name}{_DELETED_MARKER}{suffix})" for suffix in suffixes)
        unused_name = next(candidate for candidate in candidates if candidate not in run_corpora)
        _rename_in_runs(session, name, unused_name)


def _rename_in_runs(session: Session, old_name: str, new_name: str) -> None:
    for run in experiments.list_all_runs(session):
        corpora = run.recipe.get("corpora", ())
        if old_name not in corpora:
            continue
        run.recipe = run.recipe | {"corpora": [new_name if name == old_name else name for name in corpora]}
        if run.recipe.get("split") == "corpus" and run.recipe.get("test") == old_name:
            run.recipe = run.recipe | {"test": new_name}
