import pytest

from harness.crowds import SimulatedListener
from ser.crowd.design import Design, Prompt
from ser.crowd.questions import StudyError
from ser.crowd.texts import TEXTS
from ser.errors import EarmarkError
from ser.workflows.labels.results import load_study_results
from ser.workflows.library.contributions import list_pending_clips
from ser.workflows.library.corpora import list_corpora
from ser.workflows.studies import listeners, manage, speakers
from ser.workflows.studies.speakers import Profile

PROMPTS = (Prompt("Hello there.", emotion="happy"), Prompt("Hello there.", disguise="whisper"))


@pytest.fixture
def study():
    study = manage.create_study(Design("Class 4B", questions=(), prompts=PROMPTS))
    manage.set_state(study.slug, "open")
    return study


@pytest.fixture
def speaker(study):
    joined = SimulatedListener.join(study)
    return joined.pseudonym, joined.browser


def test_set_profile_requires_guardian_consent_for_a_minor(study, speaker, speak):
    with pytest.raises(StudyError, match="guardian"):
        speakers.set_profile(*speaker, Profile("13-17", "f", "en"))
    speakers.save_recording(*speaker, 0, speak(0))
    assert speakers.get_recording_approvals(study) == {}


def test_recordings_are_private_until_approved_and_erased_on_withdrawal(
    study, speaker, speak, earmark, tmp_path
):
    speakers.set_profile(*speaker, Profile("13-17", "f", "English", guardian_consents=True))
    for prompt, recording_index in ((0, 0), (0, 1), (1, 2)):
        speakers.save_recording(*speaker, prompt, speak(recording_index))
    assert list(speakers.get_recording_approvals(study).values()) == [False, False]
    assert listeners.find_listener(study, speaker[1], None).stage == "finished"
    assert {(clip.speaker, clip.sentence) for clip in list_pending_clips(9)[0]} == {
        (speaker[0], "Hello there.")
    }
    assert "Clips: 0" in earmark("export", tmp_path / "early").stdout

    speakers.approve_recordings(study)
    validation = speakers.create_validation_study(study, manage.generate_slug())
    assert validation.design.questions == ("emotion", "disguise")
    assert [intended["disguise"] for intended in load_study_results(validation).items.intended] == [
        "none",
        "disguised",
    ]
    assert "Clips: 2" in earmark("export", tmp_path / "late", "--study", study.slug).stdout
    assert speakers.create_validation_study(study, manage.generate_slug()).id == validation.id
    earmark("export", tmp_path / "both")
    for name in ("metadata", "consensus"):
        table = (tmp_path / f"both/{name}.csv").read_text()
        assert '"Hello there."' in table
        assert f'"{speaker[0]}"' in table
    assert '"13-17","english"' in (tmp_path / "late/metadata.csv").read_text()

    listeners.withdraw_from_study(*speaker)
    assert list_corpora() == []
    assert load_study_results(validation).items.empty


def test_save_recording_requires_an_open_study_with_capacity(study, speaker, speak, monkeypatch):
    speakers.set_profile(*speaker, Profile("18-29", "f", "en"))
    with monkeypatch.context() as patch:
        patch.setattr("db.access.count_unapproved_bytes", lambda session, corpus: 2**40)
        with pytest.raises(EarmarkError, match="wait for the admin's approval"):
            speakers.save_recording(*speaker, 0, speak())
    manage.set_state(study.slug, "paused")
    with pytest.raises(StudyError) as error_info:
        speakers.save_recording(*speaker, 0, speak())
    assert str(error_info.value) == TEXTS["not_recording"]
    assert speakers.get_recording_approvals(study) == {}
