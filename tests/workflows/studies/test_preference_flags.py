import pytest

from harness.crowds import SimulatedListener, get_leased_item, get_stored_clip, open_comparison
from ser.workflows.labels.results import load_study_results
from ser.workflows.library.clips import read_playback_wav
from ser.workflows.studies import trials


def simulate_preference_for(study, system):
    listener = SimulatedListener.join(study)
    while tokens := listener.queue().tokens:
        item = get_leased_item(tokens[0])
        preferred = item.clip_id if get_stored_clip(item.clip_id).generator == system else item.other_clip_id
        played_first = trials.read_trial_audio(tokens[0], 0, listener.browser) == read_playback_wav(preferred)
        listener.answer(tokens[0], {"preference": "first" if played_first else "second"})


@pytest.mark.parametrize("database_backend", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_flags_ignore_a_minority_taste_and_catch_a_constant_answer():
    study = open_comparison(("good", "poor"), 30, questions=("preference",), replace_flagged=False)
    for system in ("good", "good", "good", "good", "poor"):
        simulate_preference_for(study, system)
    SimulatedListener.join(study).answer_all({"preference": "first"})
    assert list(load_study_results(study).listeners.flagged) == [False] * 5 + [True]
