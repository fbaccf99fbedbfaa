"""Several speakers on one channel, and attacks that cover only part of a recording."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ser
from harness.voices import (
    concatenate_turns,
    load_example_waveform,
    make_conversation,
    make_silence,
    render_test_report,
)
from ser import examples
from ser.analysis import call_summary, to_dict, to_row
from ser.analysis.diarization import diarize
from ser.analysis.encoded_recording import encode_recording
from ser.analysis.results import Segment
from ser.analysis.suspect_spans import find_suspect_runs
from ser.analysis.wording import format_spoof
from ser.audio.decode import SAMPLE_RATE, Recording
from ser.audio.encode import to_wav
from ser.audio.shift import shift_pitch
from ser.audio.spans import Span, intersect_spans, sum_durations_s
from ser.audio.speech_windows import SpeechWindow
from ser.models.diarization_head import OVERLAP_COLUMN, SEX_COLUMN
from ser.models.embedding import pool_over_blocks, run_encoders
from ser.models.pretrained import load_pretrained_bundle
from ser.models.thresholds import DecisionThresholds


def compute_overlap_fraction(turns, spans):
    return sum(sum_durations_s(intersect_spans(turns, span)) for span in spans) / sum_durations_s(turns)


@pytest.mark.slow
def test_analyze_separates_two_speakers_on_one_channel(woman):
    waveform, spans = make_conversation(woman)
    man_analysis, woman_analysis = ser.analyze(to_wav(waveform))
    assert [(voice.speaker, voice.channel, voice.voice.type) for voice in (man_analysis, woman_analysis)] == [
        (0, 0, "man"),
        (1, 0, "woman"),
    ]
    assert compute_overlap_fraction(man_analysis.turns, spans[::2]) > 0.9
    assert compute_overlap_fraction(woman_analysis.turns, spans[1::2]) > 0.9
    assert man_analysis.moments == woman_analysis.moments == ()
    assert to_dict(woman_analysis)["turns"][0].keys() == {"start_s", "end_s"}
    assert [len(ser.analyze(to_wav(waveform), speakers=count)) for count in (1, 3)] == [1, 3]
    with pytest.raises(ser.EarmarkError, match="from 1 to 8"):
        ser.analyze(to_wav(waveform), speakers=0)


@pytest.mark.slow
def test_analyze_does_not_split_one_speaker(woman):
    # These prompts are of one series. Those of several series can be taken for two speakers.
    for waveform in (load_example_waveform(examples.LONG), concatenate_turns(*map(woman, range(11, 21)))[0]):
        assert len(ser.analyze(to_wav(waveform))) == 1


@pytest.mark.slow
def test_analyze_distributes_the_speaker_count_among_channels(woman):
    two_speakers = make_conversation(woman)[0]
    one_speaker = np.pad(load_example_waveform(examples.SYNTHETIC), (len(two_speakers), 0))
    stereo_wav = to_wav(
        np.stack([one_speaker, np.pad(two_speakers, (0, len(one_speaker) - len(two_speakers)))])
    )
    assert [[voice.channel for voice in ser.analyze(stereo_wav, speakers=count)] for count in (1, 3)] == [
        [0, 1],
        [0, 1, 1],
    ]


@pytest.mark.parametrize("speakers", [None, 1])
@pytest.mark.parametrize("attack_type", ["spoof", "disguise"])
@pytest.mark.slow
def test_analyze_locates_a_fake_span_with_or_without_diarization(attack_type, speakers):
    real = load_example_waveform(examples.LONG)
    fake = (
        load_example_waveform(examples.SYNTHETIC)
        if attack_type == "spoof"
        else shift_pitch(load_example_waveform(), 6)
    )
    waveform, (_, expected_span, _) = concatenate_turns(real, fake, real)
    analyses = ser.analyze(to_wav(waveform), speakers=speakers)
    [voice] = [analysis for analysis in analyses if getattr(analysis, attack_type).spans]
    verdict = getattr(voice, attack_type)
    [span] = verdict.spans
    assert (span.start_s, span.end_s) == pytest.approx((expected_span.start_s, expected_span.end_s), abs=1)
    assert verdict.verdict in ("synthetic", "shifted")
    assert verdict.score >= 0.88
    assert voice.spoof.verdict != "natural"
    assert to_row(voice)[f"{verdict.verdict}_spans"] == f"{span.start_s:.1f} to {span.end_s:.1f}"
    assert [
        event.span for event in call_summary.summarize_call(analyses, ["a"] * len(analyses)) if event.suspect
    ] == [span]
    if (speakers, attack_type) == (1, "spoof"):
        assert format_spoof(voice.spoof) == (
            "Partly synthetic",
            f"Bears the marks of a speech synthesiser at {span.timestamp_range}.",
        )


def test_find_suspect_runs_has_no_more_false_positives_on_longer_voices():
    rng = np.random.default_rng(0)

    def measure_false_positive_rate(count):
        windows = [
            SpeechWindow(0, make_silence(0), (Span(4 * index, 4 * index + 3),)) for index in range(count)
        ]
        trials = (
            find_suspect_runs(windows, rng.normal(-4, 2, count), DecisionThresholds()) for _ in range(300)
        )
        return np.mean([any(run.is_significant for run in runs) for runs in trials])

    assert measure_false_positive_rate(1200) <= measure_false_positive_rate(20) < 0.03


def test_timeline_and_turns_exclude_a_long_silence():
    word = load_example_waveform()[SAMPLE_RATE : 2 * SAMPLE_RATE]
    sentence = load_example_waveform()
    [voice] = ser.analyze(to_wav(np.concatenate([word, make_silence(40), sentence])), speakers=1)
    assert not intersect_spans([*voice.timeline, *voice.turns], Span(2, 40))


@pytest.mark.slow
def test_speaker_corrections_preserve_the_total_speech_duration(woman):
    waveform, spans = make_conversation(woman)
    recording = encode_recording(Recording("call", (waveform,)), load_pretrained_bundle()).rename_speakers(
        "Him", " Her "
    )
    man_speech_s, woman_speech_s = (voice.speech_s for voice in recording.build_analyses())
    swapped = recording.swap_speakers(0, 1, spans[1])
    merged = recording.merge_speakers(0, 1)
    assert swapped.custom_names == ("Him", "Her")
    assert merged.custom_names == ("Him",)
    moved_s = swapped.build_analyses()[0].speech_s - man_speech_s
    assert moved_s == pytest.approx(woman_speech_s - swapped.build_analyses()[1].speech_s, abs=0.02)
    assert moved_s > 2
    assert merged.build_analyses()[0].speech_s == pytest.approx(man_speech_s + woman_speech_s, abs=0.02)
    assert [voice.speech_s for voice in merged.with_speaker_count(2).build_analyses()] == pytest.approx(
        [man_speech_s, woman_speech_s], abs=1
    )


@pytest.mark.parametrize(
    ("emotions", "expected"),
    [
        ("AAAAAAAAA", ["0:00–0:27 Jo sounds angry."]),
        ("NNNAA-ANNS", ["0:09–0:21 Jo becomes angry.", "0:27–0:30 Jo becomes sad."]),
        ("ANA", ["0:00–0:03 Jo sounds angry.", "0:06–0:09 Jo becomes angry."]),
        ("NNaaaaa", ["0:06–0:21 Jo seems to become angry."]),
        ("NaNsN-", []),
    ],
)
def test_summarize_call_reports_clear_or_sustained_emotion(emotions, expected):
    """`emotions` has a letter for each 3 s: upper case is "clear", lower case "leans", and a dash "unsure"."""
    emotion_by_letter = {"a": "angry", "s": "sad", "n": "neutral", "-": "happy"}
    timeline = []
    for index, letter in enumerate(emotions):
        grade = "clear" if letter.isupper() else "leans"
        if letter == "-":
            grade = "unsure"
        emotion = emotion_by_letter[letter.lower()]
        timeline.append(Segment(3 * index, 3 * index + 3, emotion, letter.isupper(), 0, 0, 0, grade))
    [voice] = ser.analyze(examples.get_example_path(examples.NATURAL))
    voice = replace(voice, timeline=timeline, turns=(Span(0, 3 * len(emotions)),))
    assert [
        f"{event.span.timestamp_range} {event.text}" for event in call_summary.summarize_call([voice], ["Jo"])
    ] == expected


def test_report_identifies_its_file_and_model_and_gives_both_error_rates():
    report = render_test_report(load_example_waveform())
    for metadata_value in (
        hashlib.sha256(to_wav(load_example_waveform())).hexdigest(),
        "16,000 Hz, 1 channel",
        "UTC",
        "whisper-small",
    ):
        assert metadata_value in report
    for phrase in ("reported from 0.88", "% of real voices", "% of synthetic clips", "known shifted"):
        assert phrase in report


@pytest.mark.parametrize(
    ("block_count", "means", "expected"), [(12, (4, -3), 2), (12, (7, 0), 1), (60, (4, -3), 1)]
)
def test_diarize_overrules_the_pair_scorer_for_short_turns_of_opposite_sex(block_count, means, expected):
    head = replace(
        load_pretrained_bundle().heads.diarization, pair_scorer=lambda pairs: np.full((len(pairs), 1), -3.0)
    )
    block_embeddings = np.random.default_rng(0).normal(0, 0.3, (2 * block_count, OVERLAP_COLUMN + 1))
    block_embeddings[:, [0, SEX_COLUMN]] += np.repeat(means, block_count)[:, None]
    block_embeddings[:, OVERLAP_COLUMN] = -5
    follows_pause = np.arange(2 * block_count) % block_count == 0
    labels = diarize(head, DecisionThresholds(), block_embeddings.astype(np.float32), follows_pause)
    assert labels.max() + 1 == expected


def test_pretrained_sex_column_puts_a_man_and_a_woman_on_opposite_sides(woman):
    bundle = load_pretrained_bundle()
    man_mean, woman_mean = (
        bundle.heads.diarization.projection(pool_over_blocks(run_encoders(waveform, bundle), bundle))[
            :, SEX_COLUMN
        ].mean()
        for waveform in (load_example_waveform(), woman(0))
    )
    assert man_mean * woman_mean < 0
    assert min(abs(man_mean), abs(woman_mean)) > 1.5


@given(st.integers(1, 80), st.none() | st.integers(1, 4), st.integers(0, 99))
def test_diarize_labels_every_block_in_order_of_first_appearance(block_count, count, seed):
    rng = np.random.default_rng(seed)
    block_embeddings = rng.normal(size=(block_count, OVERLAP_COLUMN + 1)).astype(np.float32)
    labels = diarize(
        load_pretrained_bundle().heads.diarization,
        DecisionThresholds(),
        block_embeddings,
        np.r_[True, rng.random(block_count - 1) < 0.2],
        count,
    )
    assert len(labels) == block_count
    assert list(dict.fromkeys(labels)) == list(range(labels.max() + 1))
    if count is not None:
        assert labels.max() < count
        assert block_count < 40 or labels.max() + 1 == count
