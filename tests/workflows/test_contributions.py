import pytest

from harness.crowds import SimulatedListener
from harness.stores import read_store_bytes
from harness.voices import load_example_waveform, make_silence
from ser.audio.decode import decode
from ser.audio.encode import to_wav
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.corpora.sources import index_uploaded_files
from ser.crowd.design import Design, Prompt
from ser.errors import EarmarkError
from ser.workflows.labels.training_labels import read_soft_labels
from ser.workflows.library import contributions
from ser.workflows.library.corpora import list_corpora
from ser.workflows.library.importing import add_corpus
from ser.workflows.studies import speakers
from ser.workflows.studies.manage import add_to_open_study, create_study, set_state


def list_pending_clips():
    return contributions.list_pending_clips(10)[0]


def record_prompt(audio, emotion):
    study = create_study(Design("Readings", questions=(), prompts=(Prompt("Hello.", emotion=emotion),)))
    set_state(study.slug, "open")
    speaker = SimulatedListener.join(study)
    speakers.set_profile(speaker.pseudonym, speaker.browser, speakers.Profile("18-29", "f", "en"))
    speakers.save_recording(speaker.pseudonym, speaker.browser, 0, audio)


def test_contribution_is_unused_until_approved(speak):
    for _ in range(2):
        contributions.contribute_clip(speak(), "sad", "token")
    # Unlike a visitor's clip, a prompted recording has a stored label before its approval.
    record_prompt(speak(1), "happy")
    clip, prompted_clip = list_pending_clips()
    assert (clip.emotion, prompted_clip.emotion) == ("sad", "happy")
    assert read_soft_labels("emotion") == {}
    assert list_corpora() == []
    with pytest.raises(EarmarkError, match="no clips"):
        add_to_open_study([clip.id])
    contributions.approve_clip(clip.id, "bored")
    labels = read_soft_labels("emotion")
    assert labels.keys() == {clip.id}
    assert labels[clip.id].probabilities == {"bored": 1}


def test_contribution_stores_only_audio_and_withdrawal_erases_it(speak, home):
    tagged = speak() + b"LIST\x14\0\0\0INFOIART\x08\0\0\0My Name\0"
    audio_fragment = contributions.prepare_contribution(tagged).data[20_000:20_064]
    contributions.contribute_clip(tagged, "sad", "token")
    assert audio_fragment in read_store_bytes(home)
    assert b"My Name" not in read_store_bytes(home)
    contributions.withdraw_by_token("another token")
    assert list(map(contributions.get_link_state, ["token", "another token"])) == ["stored", "unknown"]
    contributions.withdraw_by_token("token")
    assert contributions.get_link_state("token") == "deleted"
    assert audio_fragment not in read_store_bytes(home)


@pytest.mark.usefixtures("database_backend")
def test_duplicate_contribution_is_withdrawn_by_either_link(speak):
    contributions.contribute_clip(speak(), "sad", "first")
    contributions.contribute_clip(speak(), "happy", "second")
    contributions.withdraw_by_token("first")
    assert list_pending_clips() == []
    assert contributions.get_link_state("second") == "deleted"


@pytest.mark.usefixtures("database_backend")
@pytest.mark.parametrize("second_token", ["first", "second"])
def test_contribute_replaces_the_same_visitors_label(speak, second_token):
    contributions.contribute_clip(speak(), "sad", "first", browser="mine")
    contributions.contribute_clip(speak(), "happy", second_token, browser="mine")
    [clip] = list_pending_clips()
    assert clip.emotion == "happy"
    assert clip.label_counts == {"happy": 1}
    assert {contribution.emotion for contribution in contributions.list_contributed_clips("mine")} == {
        "happy"
    }


def test_pending_clips_counts_every_visitors_label(speak):
    for index, emotion in enumerate(["sad", "happy", "happy", "bored"]):
        contributions.contribute_clip(speak(), emotion, f"token-{index}")
    [clip] = list_pending_clips()
    assert clip.emotion == "happy"
    assert list(clip.label_counts.items()) == [("happy", 2), ("bored", 1), ("sad", 1)]


def test_contribution_is_listed_and_withdrawn_only_by_its_browser(speak):
    contributions.contribute_clip(speak(), "sad", "token", browser="mine")
    [contribution] = contributions.list_contributed_clips("mine")
    assert not contributions.has_contributed("yours")
    assert not contributions.has_contributed("")
    contributions.withdraw_by_browser("yours", contribution.id)
    assert contributions.get_link_state("token") == "stored"
    assert contributions.withdraw_by_browser("mine", contribution.id)
    assert contributions.get_link_state("token") == "deleted"
    assert list_pending_clips() == []


def test_withdrawal_keeps_an_identical_corpus_clip(speak):
    data = contributions.prepare_contribution(speak()).data
    add_corpus(index_uploaded_files([("a.wav", data)]), "mine")
    contributions.contribute_clip(data, "sad", "token")
    contributions.withdraw_by_token("token")
    assert [corpus.clips for corpus in list_corpora()] == [1]
    assert contributions.get_link_state("token") == "imported"


def test_prepare_contribution_keeps_only_the_consenting_voice():
    waveform = load_example_waveform()
    voice = SpeechWindow(0, waveform, (Span(1, 2.5),))
    new_clip = contributions.prepare_contribution(to_wav(waveform), voice)
    assert decode(new_clip.data).duration_s == pytest.approx(1.5)


def test_prepare_contribution_rejects_long_audio(monkeypatch):
    data = to_wav(make_silence(contributions.MAX_DURATION_S + 1))
    with pytest.raises(EarmarkError, match="up to 60 seconds"):
        contributions.prepare_contribution(data)
    monkeypatch.setenv("EARMARK_VISITOR_MINUTES", "1")
    with pytest.raises(EarmarkError, match="longer than the limit of 1 minute"):
        contributions.prepare_contribution(data)


def test_withdraw_by_browser_reports_that_an_identical_corpus_clip_stays(speak):
    data = contributions.prepare_contribution(speak()).data
    add_corpus(index_uploaded_files([("a.wav", data)]), "imported")
    contributions.contribute_clip(data, "sad", "token", browser="mine")
    [contribution] = contributions.list_contributed_clips("mine")
    assert not contributions.withdraw_by_browser("mine", contribution.id)
    assert contributions.list_contributed_clips("mine") == []
