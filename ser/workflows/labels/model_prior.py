"""Model-assisted stopping: a study learns how well the emotion model predicts its listeners' votes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from db import studies, votes
from ser.crowd.prior import WIN_PROBABILITY_THRESHOLD, Prior, fit_prior, should_fit_prior
from ser.crowd.questions import CANT_TELL
from ser.crowd.votes import Float64Array
from ser.workflows.labels.study import Study, get_study_row
from ser.workflows.store.transactions import read_transaction, write_transaction

_MAX_ITEMS = 10_000


def get_top_prediction(predictions: Mapping[str, Mapping[str, float]], question: str) -> str | None:
    """Return the most probable answer to `question` in an item's `predictions`, or None without any."""
    probabilities = predictions.get(question, {})
    return max(probabilities, key=probabilities.__getitem__, default=None)


def is_emotion_decided(study: Study, emotions: Sequence[str], predictions: Mapping[str, Any]) -> bool | None:
    """Return whether an item's emotion needs no more votes, or None if the study's prior does not apply to it."""
    predicted_emotion = get_top_prediction(predictions, "emotion")
    if study.design.stopping != "model" or predicted_emotion not in study.prior.get("cues", []):
        return None
    prior = Prior(np.array(study.prior["kinds"]), np.array(study.prior["odds"]))
    cue = study.prior["cues"].index(predicted_emotion)
    return (
        prior.estimate_leader_win_probability(
            _count_emotions(study, emotions), cue, study.design.votes_wanted
        )
        >= WIN_PROBABILITY_THRESHOLD
    )


def refit_prior_if_due(study: Study) -> None:
    """Refit the study's prior if enough clips have finished since the last fit."""
    if study.design.stopping != "model":
        return
    with read_transaction() as session:
        _, finished_count, *_ = studies.read_progress_counts(session, study.id)
        if not should_fit_prior(finished_count, study.prior.get("finished", 0)):
            return
        finished_items = studies.sample_finished_items(session, study.id, _MAX_ITEMS)
        predicted = {
            item_id: get_top_prediction(predictions, "emotion") for item_id, predictions in finished_items
        }
        cue_by_item = {item_id: emotion for item_id, emotion in predicted.items() if emotion}
        emotions = defaultdict(list)
        for item_id, status, answers in votes.list_effective_votes(session, list(cue_by_item)):
            if status == "counted" and "emotion" in answers:
                emotions[item_id].append(answers["emotion"])
    stored_prior: dict[str, Any] = {"finished": finished_count}
    if should_fit_prior(len(emotions), 0):
        cues, cue = np.unique([cue_by_item[item_id] for item_id in emotions], return_inverse=True)
        prior = fit_prior(
            np.array([_count_emotions(study, item_emotions) for item_emotions in emotions.values()]),
            cue,
            len(cues),
        )
        stored_prior |= {
            "cues": cues.tolist(),
            "kinds": prior.answer_probabilities.tolist(),
            "odds": prior.component_weights.tolist(),
        }
    with write_transaction() as session:
        get_study_row(session, study.slug).prior = stored_prior


def _count_emotions(study: Study, emotions: Sequence[str]) -> Float64Array:
    options = (*study.design.list_questions()[0].options, CANT_TELL)
    return np.array([emotions.count(option) for option in options], np.float64)
