import dataclasses
import json

import numpy as np
import pytest

import ser
from harness.voices import load_example_waveform, make_silence, make_stereo_call, render_test_report
from ser import examples
from ser.analysis import analyze_recording, to_dict, to_row
from ser.analysis.wording import format_verdicts
from ser.audio import effects
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.audio.encode import compress_audio, to_wav
from ser.audio.shift import shift_pitch
from ser.errors import AudioError
from ser.models.emotion_head import EMOTIONS
from ser.models.heads import ChoiceHead
from ser.models.pretrained import load_pretrained_bundle
from ser.models.scorers import Linear, Scorer, Standardizer


def analyze(waveform, **options):
    [analysis] = ser.analyze(to_wav(waveform), **options)
    return analysis


def test_analyze_classifies_natural_read_speech():
    [analysis] = ser.analyze(examples.get_example_path(examples.NATURAL))
    assert analysis.spoof.verdict == "natural"
    assert analysis.disguise.verdict == "none"
    assert analysis.voice.type == "man"
    assert set(analysis.emotion.probabilities) == set(EMOTIONS)
    assert sum(analysis.emotion.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert analysis.emotion.label == "neutral"
    assert analysis.emotion.arousal_level == "calm"
    assert json.loads(json.dumps(to_dict(analysis)))["timeline"][0]["emotion"] == analysis.emotion.label
    with pytest.raises(dataclasses.FrozenInstanceError):
        analysis.channel = 1


def test_analyze_detects_synthetic_voices(speak):
    for data in (examples.get_example_path(examples.SYNTHETIC), *map(speak, range(4))):
        assert ser.analyze(data)[0].spoof.verdict == "synthetic"


@pytest.mark.parametrize("semitones", [-7, -4, 4, 7])
@pytest.mark.parametrize("apply_channel", [np.asarray, effects.simulate_phone_line])
@pytest.mark.slow
def test_analyze_detects_and_measures_a_pitch_shift(semitones, apply_channel):
    analysis = analyze(apply_channel(shift_pitch(load_example_waveform(), semitones)))
    assert analysis.disguise.verdict == "shifted"
    assert analysis.spoof.verdict == "unsure"
    assert analysis.disguise.semitones == pytest.approx(semitones, abs=2)


def test_analyze_classifies_emotion_with_the_pitch_shift_reversed():
    # Unless the shift is reversed, this voice is classified as neutral.
    original = analyze(load_example_waveform(examples.SAD)).emotion
    shifted = analyze(shift_pitch(load_example_waveform(examples.SAD), 7)).emotion
    assert original.label == "sad"
    assert shifted.label == "sad"
    assert shifted.arousal == pytest.approx(original.arousal, abs=0.15)


FILE_VARIANTS = {
    "quiet": lambda waveform: to_wav(waveform / 10),
    "offset": lambda waveform: to_wav(waveform / 2 + 0.3),
    "silence around": lambda waveform: to_wav(np.concatenate([make_silence(9), waveform, make_silence(9)])),
    "opposite phase": lambda waveform: to_wav(np.stack([waveform, -waveform])),
    "phone": lambda waveform: to_wav(effects.simulate_phone_line(waveform)),
    "mp3": lambda waveform: compress_audio(waveform, codec="libmp3lame", container="mp3", bit_rate=48_000),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_analyze_has_no_false_positive_on_a_file_variant(variant):
    [analysis] = ser.analyze(FILE_VARIANTS[variant](load_example_waveform()))
    assert analysis.spoof.verdict in ("natural", "unsure")
    assert analysis.disguise.verdict != "shifted"


def test_analyze_is_unsure_with_under_a_second_of_speech():
    spoof = analyze(load_example_waveform(examples.SYNTHETIC)[SAMPLE_RATE : 19 * SAMPLE_RATE // 10]).spoof
    assert spoof.verdict == "unsure"
    assert "less than a second" in spoof.reason


def test_analyze_classifies_each_channel_separately():
    natural, synthetic = ser.analyze(to_wav(make_stereo_call()))
    assert (natural.channel, synthetic.channel) == (0, 1)
    assert synthetic.spoof.verdict == "synthetic"
    assert natural.spoof.score < 0.5


def test_analyze_gives_a_timeline_and_reports_progress_for_a_long_recording():
    progress_values = []
    analysis = analyze(load_example_waveform(examples.LONG), progress=progress_values.append)
    assert progress_values == sorted(progress_values)
    assert (progress_values[0], progress_values[-1]) == (0, 1)
    assert len(progress_values) > len(analysis.timeline) > 3
    assert analysis.moments == analysis.spoof.spans == ()


def test_baseline_moves_its_speaker_towards_neutral():
    waveform = np.concatenate([load_example_waveform(examples.SAD)] * 2)
    absolute = analyze(waveform).emotion
    relative = analyze(waveform, baseline=ser.baseline(to_wav(waveform))).emotion
    assert absolute.label == "sad"
    assert relative.label == "neutral"
    assert relative.probabilities["neutral"] > 0.9


def test_baseline_rejects_a_short_recording(speak):
    with pytest.raises(AudioError, match="at least 4 seconds"):
        ser.baseline(speak())


def test_analyze_rejects_a_baseline_of_the_wrong_size():
    with pytest.raises(ser.EarmarkError, match="Make it again"):
        analyze(load_example_waveform(examples.SYNTHETIC), baseline=np.zeros(13_493, np.float32))


@pytest.mark.slow
def test_baseline_applies_only_to_its_speaker_and_is_noted_in_the_report(woman):
    baseline = ser.baseline(examples.get_example_path(examples.LONG))
    for channels, expected in (
        (make_stereo_call(), [True, False]),
        (make_stereo_call()[::-1], [False, True]),
    ):
        voices = ser.analyze(to_wav(channels), baseline=baseline)
        assert [voice.emotion.baseline for voice in voices] == expected
        assert render_test_report(channels, baseline).count("against the baseline") == 1
    assert ser.analyze(to_wav(woman(0)), baseline=baseline) == ser.analyze(to_wav(woman(0)))


def test_choice_head_appears_in_every_result_format():
    constant_scorer = Linear(
        Standardizer(np.zeros(0, np.int32), np.zeros(0), np.zeros(0)), np.zeros((0, 2)), np.array([0, 2.0])
    )
    heads = [
        ChoiceHead(name, ("rested", "tired"), Scorer((constant_scorer,)), min_probability)
        for name, min_probability in (("sleep", 0.8), ("rest", 0.9))
    ]
    pretrained = load_pretrained_bundle()
    bundle = dataclasses.replace(
        pretrained, heads=dataclasses.replace(pretrained.heads, choices=tuple(heads))
    )
    [analysis] = analyze_recording(Recording("a", (load_example_waveform(),)), bundle)
    assert to_dict(analysis)["answers"]["sleep"] == {
        "value": None,
        "reason": "",
        "tested": None,
        "label": "tired",
        "probabilities": {"tired": 0.8808, "rested": 0.1192},
    }
    assert to_row(analysis)["sleep"] == "tired"
    assert to_row(analysis)["rest"] == "unsure"
    assert format_verdicts(analysis)["Sleep"].headline == "Tired"
