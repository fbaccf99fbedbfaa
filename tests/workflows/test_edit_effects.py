"""What an edit in the Library or the editor reports, and where a deletion applies."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from harness.crowds import open_study
from harness.voices import make_silence
from pages.components import clip_card
from ser.audio.encode import to_wav
from ser.corpora.clip_metadata import METADATA_COLUMNS
from ser.corpora.sources import index_uploaded_files
from ser.workflows.annotation import projects
from ser.workflows.annotation.edits import Edit, apply_edit
from ser.workflows.labels.results import load_study_results
from ser.workflows.library.importing import add_corpus
from ser.workflows.recovery import backups
from ser.workflows.studies.items import set_ruling


def test_editor_deletes_a_span_from_the_safety_copy(tmp_path):
    table = b"file,start,end\ntalk.wav,0,1\ntalk.wav,1,2"
    add_corpus(index_uploaded_files([("talk.wav", to_wav(make_silence(3))), ("labels.csv", table)]), "talks")
    study = projects.create_project(projects.make_project_design("Talks"), ["talks"], "slug")
    annotator = projects.invite_annotator(study, "Ann")
    assert backups.create_backup(tmp_path / "store.backup").clips == 2
    _, safety_copy = backups.restore_backup(tmp_path / "store.backup", replace=True)
    apply_edit(annotator, Edit(document="r1", changes=[{"before": [0, 0, 1000]}]))
    assert backups.restore_backup(safety_copy, replace=True)[0].clips == 1


@pytest.mark.parametrize(
    ("emotion", "expected"), [("happy", "The label stays **bored**"), ("bored", "Saved.")]
)
def test_repeated_save_reports_an_outranked_emotion(emotion, expected, monkeypatch):
    items = load_study_results(open_study(1, emotion=emotion)).items
    set_ruling(int(items.index[0]), "emotion", "bored")
    fields = dict.fromkeys(METADATA_COLUMNS) | {"emotion": emotion}
    clip = SimpleNamespace(id=int(items.clip_id.iloc[0]), published=False, contributed=False, **fields)
    streamlit = MagicMock()
    streamlit.columns.return_value = [SimpleNamespace(text_input=lambda _label, value, **_options: value)] * 2
    streamlit.checkbox.return_value = False
    messages = []
    monkeypatch.setattr(clip_card, "st", streamlit)
    monkeypatch.setattr(clip_card, "finish_edit", messages.append)
    clip_card._show_edit_form(clip)
    assert messages[0].startswith(expected)
