import csv
import random

import pytest

from harness.crowds import SimulatedListener, add_beeps, get_stored_clip, open_study
from ser.crowd.design import Design
from ser.workflows.labels.results import load_study_results
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library.clips import ClipMetadata
from ser.workflows.library.corpora import list_corpora
from ser.workflows.studies import exclusion, items, listeners, manage


def submit_votes(study, *answers):
    for index, answer in enumerate(answers):
        SimulatedListener.join(study, f"worker-{index}").answer_all(answer)


def read_csv_rows(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


@pytest.mark.parametrize(
    ("answers", "plurality", "ambiguous"),
    [
        (["sad", "sad", "happy", "angry", "bored"], "sad", False),
        (["sad", "sad", "happy", "angry", "bored", "cant_tell"], "sad", True),
        (["sad", "happy"], "", True),
    ],
)
def test_consensus_reports_plurality_and_ambiguity(answers, plurality, ambiguous):
    study = open_study(1, stopping="fixed", votes_wanted=len(answers))
    submit_votes(study, *answers)
    study_results = load_study_results(study)
    row = study_results.aggregations["emotion"].table.fillna({"plurality": ""}).iloc[0]
    assert row.plurality == plurality
    assert row.ambiguous == ambiguous
    assert row.votes == len(answers)
    assert study_results.aggregations["emotion"].find_disputed_items().item() == (ambiguous or not plurality)
    assert (
        study_results.aggregations["emotion"].compute_confusion_matrix("intended").loc["happy", "happy"] == 1
    )


def test_ratings_are_averaged():
    study = open_study(1, questions=("valence",))
    submit_votes(study, *({"valence": answer} for answer in ("4", "cant_tell", "4", "5", "1")))
    assert load_study_results(study).aggregations["valence"].table["mean"].item() == pytest.approx(13 / 3)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.slow
def test_careless_listeners_are_flagged_downweighted_and_replaced(replace):
    emotions = ["sad", "happy", "angry"] * 10
    clip_ids = add_beeps([ClipMetadata(emotion=emotion) for emotion in emotions])
    study = manage.create_study(
        Design("T", stopping="fixed", votes_wanted=5, replace_flagged=replace), clip_ids
    )
    manage.set_state(study.slug, "open")
    random_answers = dict(zip(clip_ids, random.Random(0).choices(study.design.emotions, k=30), strict=True))
    submit_votes(
        study,
        *[lambda item: get_stored_clip(item.clip_id).emotion] * 3,
        "sad",
        lambda item: random_answers[item.clip_id],
    )
    study_results = load_study_results(study)
    assert list(study_results.listeners.flagged) == [False, False, False, True, True]
    assert list(study_results.listeners.excluded) == [False, False, False, replace, replace]
    assert study_results.aggregations["emotion"].proportions.max(axis=1).min() == (1 if replace else 0.6)
    assert min(max(label.probabilities.values()) for label in read_soft_labels("emotion").values()) > 0.95
    assert (study_results.aggregations["emotion"].alpha == (1, 1, 1)) == replace
    assert listeners.needs_listeners(study) == replace

    for pseudonym in study_results.listeners.index[3:]:
        exclusion.set_excluded(pseudonym, False)
    exclusion.replace_flagged_listeners(study)
    assert not load_study_results(study).listeners.excluded.any()


def test_missing_the_gold_clips_flags_a_listener():
    study = open_study(6, gold=6, gold_every=2, stopping="fixed")
    submit_votes(
        study,
        *[
            lambda item, gold=gold: gold if item.role == "gold" else "sad"
            for gold in ("happy", "happy", "sad")
        ],
    )
    assert list(load_study_results(study).listeners.flagged) == [False, False, True]


def test_reporting_good_clips_as_broken_flags_a_listener():
    study = open_study(5)
    submit_votes(study, None, "sad")
    assert list(load_study_results(study).listeners.flagged) == [True, False]


def test_soft_labels_pool_votes_with_stored_labels_unless_there_is_a_ruling():
    labelled_id, unlabelled_id, unvoted_id = add_beeps(
        [ClipMetadata(emotion="happy", origin="tts"), ClipMetadata(), ClipMetadata()]
    )
    study = manage.create_study(Design("T", questions=("emotion", "origin")), [labelled_id, unlabelled_id])
    manage.set_state(study.slug, "open")
    submit_votes(study, {"emotion": "sad", "origin": "natural"})
    labels = read_soft_labels("emotion")
    assert labels[labelled_id].probabilities == {"happy": 0.75, "sad": 0.25}
    assert labels[unlabelled_id].probabilities == {"sad": 1}
    assert labels[unlabelled_id].weight == pytest.approx(1 / 3)
    assert unvoted_id not in labels
    assert read_soft_labels("origin")[labelled_id].probabilities == {"synthetic": 1}
    items.set_ruling(int(load_study_results(study).items.index[0]), "emotion", "bored")
    assert read_soft_labels("emotion")[labelled_id].probabilities == {"bored": 1}


def test_export_hides_worker_ids_escapes_formulas_and_can_be_imported(earmark, tmp_path, monkeypatch):
    study = open_study(3, duration_s=0.001, title="=HYPERLINK(1)", emotions=("sad", "@evil"))
    submit_votes(study, "sad", "sad", "@evil")
    SimulatedListener.join(study, "-2+3")
    assert earmark("export", tmp_path / "out", "--payments").returncode == 0
    tables = {file.stem: read_csv_rows(file) for file in (tmp_path / "out").glob("*.csv")}
    assert {name: len(table) for name, table in tables.items()} == {
        "votes": 6,
        "consensus": 3,
        "listeners": 4,
        "payments": 2,
        "outcomes": 4,
        "metadata": 3,
    }
    for name, table in tables.items():
        cells = [cell for row in table for cell in (*row, *row.values())]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
        assert ("worker-0" in cells) == (name in ("payments", "outcomes"))
        assert study.slug not in cells
    assert {(row["emotion"], row["intended_emotion"]) for row in tables["metadata"]} == {("sad", "happy")}
    assert {row["share_sad"] for row in tables["consensus"]} == {"1.0"}
    assert "not empty" in earmark("export", tmp_path / "out").stderr

    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    assert earmark("corpus", "add", tmp_path / "out").returncode == 0
    assert [(corpus.clips, corpus.labelled) for corpus in list_corpora()] == [(3, 3)]
    assert {tuple(label.probabilities) for label in read_soft_labels("emotion").values()} == {("sad",)}


@pytest.mark.parametrize("questions", [("emotion", "intensity", "valence", "origin"), ("same_speaker",)])
def test_export_handles_a_study_without_votes(earmark, tmp_path, questions):
    open_study(3, questions=questions)
    assert earmark("export", tmp_path / "out", "--study", "Beeps").returncode == 0
    assert read_csv_rows(tmp_path / "out/votes.csv") == []
    assert not (tmp_path / "out/payments.csv").exists()
    assert "Beeps" in earmark("export", tmp_path / "other", "--study", "Bleeps").stderr
