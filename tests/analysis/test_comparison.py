import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ser
from harness.voices import load_example_waveform, make_stereo_call
from ser import examples
from ser.analysis.baseline import find_baseline_speaker
from ser.analysis.comparison import (
    build_speaker_profiles,
    compare_speakers,
    compute_posteriors,
    compute_self_similarity,
    encode_speaker_sample,
    rank_enrolled_speakers,
)
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.effects import simulate_phone_line
from ser.audio.encode import to_wav
from ser.errors import AudioError, EarmarkError
from ser.models.pretrained import load_pretrained_bundle
from ser.models.scorers import sigmoid
from ser.models.thresholds import DecisionThresholds
from ser.workflows.analysis import enrolment

NATURAL_PATH = examples.get_example_path(examples.NATURAL)
SHIFTED_PATH = examples.get_example_path(examples.SHIFTED)
SYNTHETIC_PATH = examples.get_example_path(examples.SYNTHETIC)
LONG_PATH = examples.get_example_path(examples.LONG)


def encode_sample(source):
    return encode_speaker_sample(decode(source), load_pretrained_bundle())


@pytest.mark.slow
def test_compare_separates_speakers_and_is_symmetric(woman):
    same = ser.compare(NATURAL_PATH, LONG_PATH)
    another_man = ser.compare(NATURAL_PATH, SYNTHETIC_PATH)
    assert same.verdict == "same"
    assert ser.compare(NATURAL_PATH, to_wav(woman(0))).verdict == "different"
    assert another_man.verdict != "same"
    assert another_man.second.spoof.verdict == "synthetic"
    assert ser.compare(LONG_PATH, NATURAL_PATH).score == same.score


@pytest.mark.slow
def test_compare_reverses_a_pitch_shift():
    comparison = ser.compare(LONG_PATH, SHIFTED_PATH)
    assert comparison.second.disguise.verdict == "shifted"
    assert comparison.score > 0.5


def test_compare_is_unsure_with_under_a_second_of_speech():
    word = to_wav(load_example_waveform()[SAMPLE_RATE : 19 * SAMPLE_RATE // 10])
    comparison = ser.compare(word, word)
    assert comparison.verdict == "unsure"
    assert "less than a second" in comparison.reason


@pytest.mark.slow
def test_compare_requires_a_valid_speaker_index_for_a_call():
    with pytest.raises(AudioError, match=r"2 speakers: 0, who sounds like a man.*which is meant"):
        ser.compare(NATURAL_PATH, to_wav(make_stereo_call()))
    assert [
        ser.compare(NATURAL_PATH, to_wav(make_stereo_call()), who=(None, index)).verdict == "same"
        for index in (0, 1)
    ] == [
        True,
        False,
    ]
    with pytest.raises(AudioError, match="has 1 speaker"):
        ser.compare(NATURAL_PATH, NATURAL_PATH, who=(1, None))


@pytest.mark.slow
def test_compute_self_similarity_drops_more_for_another_speaker():
    [normal] = find_voices(Recording("normal", (load_example_waveform(examples.LONG),)))
    (self_similarity, same), (_, other_similarity) = (
        compute_self_similarity(normal, encode_sample(path), load_pretrained_bundle())
        for path in (NATURAL_PATH, SYNTHETIC_PATH)
    )
    assert abs(self_similarity - same) < self_similarity - other_similarity


def test_compare_command_prints_verdicts_and_errors(earmark, home):
    result = earmark("compare", NATURAL_PATH, LONG_PATH, "--format", "json")
    assert result.returncode == 0
    assert json.loads(result.stdout)["verdict"] == "same"
    assert "B: origin synthetic" in earmark("compare", NATURAL_PATH, SYNTHETIC_PATH).stdout
    failed = earmark("compare", NATURAL_PATH, "missing.wav", "--format", "json")
    assert failed.returncode == 1
    assert json.loads(failed.stdout)["file"] == "missing.wav"
    assert not home.exists()


@pytest.mark.slow
def test_enrolment_adds_ranks_and_deletes_speakers(woman, home):
    name = "Reader'); DROP TABLE clips;--"
    with pytest.raises(EarmarkError, match="Nobody is enrolled"):
        enrolment.identify_speaker(encode_sample(NATURAL_PATH))
    enrolment.enrol_speaker("Operator", [encode_sample(to_wav(woman(0)))])
    assert enrolment.enrol_speaker(" Operator ", [encode_sample(to_wav(woman(1)))]).clip_count == 2
    assert enrolment.identify_speaker(encode_sample(NATURAL_PATH)).verdict == "none"

    enrolment.enrol_speaker(name, [encode_sample(LONG_PATH)])
    ranking = enrolment.identify_speaker(encode_sample(NATURAL_PATH))
    assert ranking.verdict == "match"
    assert [match.name for match in ranking.matches] == [name, "Operator"]
    assert ranking.unenrolled_probability + sum(
        match.probability for match in ranking.matches
    ) == pytest.approx(1, abs=1e-3)

    enrolment.delete_speaker(name)
    assert [match.name for match in enrolment.identify_speaker(encode_sample(NATURAL_PATH)).matches] == [
        "Operator"
    ]
    assert not any(b"DROP TABLE clips" in file.read_bytes() for file in home.iterdir() if file.is_file())


def test_enrol_speaker_rejects_too_little_speech_for_a_verdict(home):
    sample = encode_sample(NATURAL_PATH)
    short_sample = replace(sample, summary=replace(sample.summary, speech_s=0.8))
    with pytest.raises(ser.EarmarkError, match=r"needs 1 s of speech or more, got 0\.8 s"):
        enrolment.enrol_speaker("Reader", [short_sample])
    assert enrolment.list_enrolments() == []


def replace_speaker_head(**changes):
    pretrained = load_pretrained_bundle()
    head = replace(pretrained.heads.speaker, **changes)
    return replace(pretrained, heads=replace(pretrained.heads, speaker=head))


def test_same_threshold_is_higher_for_two_telephone_clips():
    waveforms = [load_example_waveform(name) for name in (examples.NATURAL, examples.SYNTHETIC)]
    wideband = [encode_sample(to_wav(waveform)) for waveform in waveforms]
    telephone = [encode_sample(to_wav(simulate_phone_line(waveform))) for waveform in waveforms]
    mixed = compare_speakers(wideband[0], telephone[1], load_pretrained_bundle())
    shared = compare_speakers(*telephone, load_pretrained_bundle())
    assert shared.unsure_range[1] > mixed.unsure_range[1] + 0.05


@pytest.mark.parametrize(
    ("lower_offset", "expected"), [(0.01, "different"), (-0.01, "unsure"), (-0.3, "same")]
)
def test_compare_rank_and_baseline_agree_on_a_pair(lower_offset, expected):
    first = encode_sample(NATURAL_PATH)
    second = encode_sample(SYNTHETIC_PATH)
    similarity = compare_speakers(first, second, load_pretrained_bundle()).similarity
    weights = np.zeros_like(load_pretrained_bundle().heads.speaker.same_threshold_weights)
    weights[0] = similarity + lower_offset + 0.2
    bundle = replace_speaker_head(
        different_threshold=similarity + lower_offset, same_threshold_weights=weights
    )
    head = bundle.heads.speaker

    assert compare_speakers(first, second, bundle).verdict == expected
    baseline_index = find_baseline_speaker(head, first.embedding[None], second.embedding)
    assert baseline_index == (None if expected == "different" else 0)
    ranking = rank_enrolled_speakers(first, ["Reader"], build_speaker_profiles([second], head), bundle)
    assert ranking.verdict == {"different": "none", "unsure": "unsure", "same": "match"}[expected]


def test_compute_posteriors_lets_a_clear_lead_offset_a_long_list():
    thresholds = DecisionThresholds()
    alone, clear_lead, narrow_lead = (
        compute_posteriors(np.array([3, *others]), thresholds)[0]
        for others in ([], [-2] * 9, [2.5, *[-2] * 8])
    )
    assert alone > clear_lead > thresholds.identification_min_probability > 0.75 > narrow_lead


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=30))
def test_compute_posteriors_never_trusts_a_list_more_than_one_pair(llr):
    posteriors = compute_posteriors(np.array(llr), DecisionThresholds())
    assert posteriors.sum() == pytest.approx(1)
    assert posteriors[:-1].max() <= sigmoid(max(llr)) + 1e-9
