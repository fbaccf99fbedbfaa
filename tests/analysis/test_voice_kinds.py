"""Whispers, single words, repeated audio and overlapped speech, through the pretrained models."""

import numpy as np
import pytest

import ser
from harness.voices import load_example_waveform
from ser import examples
from ser.analysis.comparison import encode_speaker_sample
from ser.analysis.conditions import WHISPER_REASON
from ser.analysis.repeats import find_original_blocks
from ser.analysis.report import render_timeline_html
from ser.analysis.report.score_context import build_score_rows
from ser.analysis.windows import EncodedWindow
from ser.analysis.wording import format_voice_notes
from ser.audio.channels import find_voices
from ser.audio.decode import SAMPLE_RATE, Recording, decode
from ser.audio.effects import simulate_phone_line
from ser.audio.encode import to_wav
from ser.audio.spans import Span, intersect_sorted_spans, intersect_spans, sum_durations_s
from ser.errors import EarmarkError
from ser.models.pretrained import load_pretrained_bundle
from ser.workflows.analysis import enrolment
from training.data.voice_changes import simulate_whisper


@pytest.fixture(scope="module")
def whisper():
    # This seed takes the linear predictor, which needs no vocoder library.
    return simulate_whisper(load_example_waveform(), np.random.default_rng(0))


def test_analyze_accepts_a_whisper_and_withholds_verdicts(whisper):
    [analysis] = ser.analyze(to_wav(whisper))
    assert "whispered" in analysis.conditions
    assert analysis.speech_s > 0.6 * len(whisper) / SAMPLE_RATE
    assert (analysis.spoof.verdict, analysis.spoof.reason) == ("unsure", WHISPER_REASON)
    assert analysis.disguise.verdict == "unsure"
    assert analysis.spoof.score == analysis.disguise.score == 0.5
    assert analysis.emotion.grade == "unsure"
    assert analysis.voice.type == "unsure"
    assert "sounds like" not in format_voice_notes(analysis)


def test_whisper_is_neither_compared_nor_enrolled(whisper):
    comparison = ser.compare(to_wav(whisper), to_wav(whisper))
    assert (comparison.verdict, comparison.reason) == ("unsure", WHISPER_REASON)
    sample = encode_speaker_sample(decode(to_wav(whisper)), load_pretrained_bundle())
    with pytest.raises(EarmarkError, match="is whispered"):
        enrolment.enrol_speaker("Reader", [sample])


@pytest.mark.slow
def test_commands_say_why_a_whisper_is_unsure(earmark, whisper, tmp_path):
    path = tmp_path / "whisper.wav"
    path.write_bytes(to_wav(whisper))
    ser.enroll_speaker("Reader", to_wav(load_example_waveform()))
    assert earmark("speakers", "identify", path).stdout.startswith(f"unsure: {WHISPER_REASON}\n")
    for arguments in (("analyze", path), ("compare", path, path), ("speakers", "identify", path)):
        assert f"\n  origin: {WHISPER_REASON}\n" in earmark(*arguments).stdout


def test_whisper_shows_no_placeholder_scores(whisper):
    [analysis] = ser.analyze(to_wav(whisper))
    [row] = build_score_rows(analysis, load_pretrained_bundle())
    assert row.question == analysis.emotion.label.capitalize()
    timeline_html = render_timeline_html([analysis], ["The voice"])
    assert "Arousal, The voice" in timeline_html
    assert "Synthetic, The voice" not in timeline_html
    assert "A whisper is not searched" in timeline_html


def test_analyze_accepts_a_single_short_word():
    waveform = load_example_waveform()
    start = int(np.abs(waveform).argmax()) - SAMPLE_RATE // 8
    [analysis] = ser.analyze(to_wav(waveform[start : start + int(0.45 * SAMPLE_RATE)]))
    assert analysis.speech_s < 0.5
    assert "whispered" not in analysis.conditions


def test_find_original_blocks_maps_a_repeat_onto_its_first_play():
    first_play = load_example_waveform(examples.LONG)
    waveform = simulate_phone_line(np.concatenate([first_play, np.zeros(5432, np.float32), first_play]))
    lag_s = (len(first_play) + 5432) / SAMPLE_RATE
    [voice] = find_voices(Recording("call", (waveform,)))
    windows = [
        EncodedWindow(window, None, np.zeros((round(window.speech_s * 4), 1)))
        for window in voice.split_into_windows()
    ]
    times_s = np.concatenate([window.compute_block_times() for window in windows])
    expected_s = np.where(times_s > lag_s, times_s - lag_s, times_s)
    assert times_s[find_original_blocks(windows)] == pytest.approx(expected_s, abs=0.4)


@pytest.mark.slow
def test_analyze_finds_one_speaker_in_a_message_that_plays_four_times():
    message = load_example_waveform(examples.SYNTHETIC)
    assert len(ser.analyze(to_wav(np.tile(np.pad(message, (0, 7000)), 4)))) == 1


@pytest.mark.slow
def test_analyze_marks_speech_on_two_channels_at_once():
    first = load_example_waveform()
    second = load_example_waveform(examples.SYNTHETIC)
    offset = len(first) - 2 * SAMPLE_RATE
    channels = np.zeros((2, offset + len(second)), np.float32)
    channels[0, : len(first)] = first
    channels[1, offset:] = second
    for analysis in ser.analyze(to_wav(channels)):
        inside = intersect_spans(
            analysis.overlaps, Span(offset / SAMPLE_RATE - 0.1, len(first) / SAMPLE_RATE + 0.1)
        )
        assert sum_durations_s(analysis.overlaps) == sum_durations_s(inside) > 1


def test_intersect_sorted_spans_equals_the_pairwise_intersection():
    rng = np.random.default_rng(0)
    for _ in range(50):
        first, second = (
            [Span(*pair) for pair in np.sort(rng.choice(40, 12, replace=False)).reshape(-1, 2).tolist()]
            for _ in "ab"
        )
        assert intersect_sorted_spans(first, second) == [
            part for span in first for part in intersect_spans(second, span)
        ]
