import io

import numpy as np
import pandas as pd
import pytest

from harness.crowds import SimulatedListener, get_stored_clip, open_comparison
from ser.crowd.design import Design
from ser.workflows.labels.results import load_study_results
from ser.workflows.studies.export import export_table
from ser.workflows.studies.groups import compute_group_statistics


def collect_votes(question, choose_answer):
    """Run a study with early stopping, so that clips get unequal numbers of votes. Listener 0 guesses."""
    study = open_comparison(
        ("good", "poor"), 12, questions=(question,), stopping=Design.stopping, replace_flagged=False
    )
    rng = np.random.default_rng(0)
    for listener_index in range(4):
        SimulatedListener.join(study).answer_all(
            lambda item, is_guessing=listener_index == 0: {question: choose_answer(item, is_guessing, rng)}
        )
    return study, pd.read_csv(io.BytesIO(export_table(study, "votes"))).query("status == 'counted'")


def get_systems(study, votes):
    return votes["item"].map(
        load_study_results(study).items.clip_id.map(lambda clip_id: get_stored_clip(clip_id).generator)
    )


def test_preference_proportion_matches_the_exported_votes():
    study, votes = collect_votes(
        "preference", lambda item, is_guessing, rng: str(rng.choice(["first", "second"]))
    )
    expected = ((votes.preference == "first") == (get_systems(study, votes) == "good")).mean()
    means = compute_group_statistics(load_study_results(study), "preference", "generator").means.set_index(
        "group"
    )["mean"]
    assert means["good"] == pytest.approx(expected)


def test_means_and_proportions_match_the_exported_ratings():
    def choose_rating(item, is_guessing, rng):
        if is_guessing:
            return str(rng.integers(1, 6))
        return "5" if get_stored_clip(item.clip_id).generator == "good" else "1"

    study, votes = collect_votes("mos", choose_rating)
    means = compute_group_statistics(load_study_results(study), "mos", "generator").means.set_index("group")[
        "mean"
    ]
    assert means.to_dict() == pytest.approx(votes.mos.groupby(get_systems(study, votes)).mean().to_dict())
    consensus = pd.read_csv(io.BytesIO(export_table(study, "consensus"))).set_index("item")
    for column, expected in (
        ("mean", votes.groupby("item").mos.mean()),
        ("sd", votes.groupby("item").mos.std(ddof=0)),
        ("share_5", (votes.mos == 5).groupby(votes["item"]).mean()),
    ):
        assert consensus[column].to_dict() == pytest.approx(expected.to_dict(), abs=1e-4)
