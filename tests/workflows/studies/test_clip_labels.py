import pandas as pd
import pytest

from harness.crowds import SimulatedListener, add_beeps
from harness.stores import search_clips
from ser.crowd.design import Design
from ser.experiments.recipe import Recipe
from ser.workflows.experiments.dataset import _read_stored_rows
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.study import OPEN_SLUG, find_study, list_studies
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.studies import items, manage
from ser.workflows.studies.export import export_to_directory


def run_study(clip_ids, answers, ruling=None):
    study = manage.create_study(Design("T", stopping="fixed"), clip_ids)
    manage.set_state(study.slug, "open")
    for answer in answers:
        SimulatedListener.join(study).answer_all(answer)
    if ruling:
        items.set_ruling(int(load_study_results(study).items.index[0]), "emotion", ruling)


def read_exported_label(output_directory):
    export_to_directory(output_directory, list_studies(), whole_store=True)
    label = pd.read_csv(output_directory / "metadata.csv").emotion.item()
    return label if pd.notna(label) else None


@pytest.mark.parametrize(
    ("stored_label", "answers", "expected"),
    [
        ("happy", [], "happy"),
        ("happy", ["sad", "sad"], "sad"),
        ("happy", ["sad", "angry"], None),
        (None, ["sad", "angry"], None),
        (None, ["sad", "sad", "angry", "bored"], "sad"),
        (None, ["sad", "cant_tell", "cant_tell"], None),
    ],
)
def test_library_export_and_experiments_give_one_label(stored_label, answers, expected, tmp_path):
    run_study(add_beeps([ClipMetadata(emotion=stored_label)], duration_s=0.001), answers)
    assert search_clips().label.item() == expected
    assert read_exported_label(tmp_path / "export") == expected
    assert _read_stored_rows(Recipe(corpora=("beeps",)))[0]["emotion"] == (expected or "")


def test_ruling_of_the_newest_study_decides_everywhere(tmp_path):
    [clip_id] = add_beeps([ClipMetadata(emotion="happy")], duration_s=0.001)
    run_study([clip_id], ["sad", "sad"], ruling="angry")
    run_study([clip_id], [], ruling="bored")
    run_study([clip_id], ["sad", "sad", "sad"])
    assert search_clips().label.item() == "bored"
    assert read_exported_label(tmp_path / "export") == "bored"
    assert _read_stored_rows(Recipe(corpora=("beeps",)))[0]["emotion"] == "bored"
    assert read_soft_labels("emotion")[clip_id].probabilities == {"bored": 1}


def test_one_anonymous_vote_does_not_replace_a_label():
    manage.add_to_open_study(add_beeps([ClipMetadata(emotion="happy")]))
    for expected in ("happy", "sad"):
        SimulatedListener.join(find_study(OPEN_SLUG)).answer_all("sad")
        assert search_clips().label.item() == expected
