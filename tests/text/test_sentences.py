"""Chunks of speech, sentences, their speakers and subtitles. No model runs."""

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.analysis import Analysis
from ser.analysis.report import render_transcript_html
from ser.analysis.subtitles import to_srt, to_vtt
from ser.analysis.transcription import attach_transcripts
from ser.audio.decode import SAMPLE_RATE
from ser.audio.spans import Span
from ser.audio.speech_windows import SpeechWindow
from ser.text.chunks import include_pauses, snap_to_onsets, split_into_chunks
from ser.text.sentences import split_sentences
from ser.text.transcript import TranscriptSegment, Word, join_words

NOISE = np.random.default_rng(0).standard_normal(130 * SAMPLE_RATE, np.float32)


def make_words(text, start_s=0.0, channel=0, language="en"):
    return [
        Word(start_s + index / 2, start_s + (index + 1) / 2, f" {word}", channel, language)
        for index, word in enumerate(text.split())
    ]


def make_analysis(speaker, *turns, channel=0):
    unused_fields = dict.fromkeys(Analysis.__dataclass_fields__)
    return Analysis(**unused_fields | {"speaker": speaker, "channel": channel, "turns": turns})


def list_texts(analysis):
    return [segment.text for segment in analysis.transcript]


@given(st.lists(st.floats(0.05, 20), min_size=2, max_size=6))
def test_chunks_cover_the_speech_once_within_the_length_limit(durations_s):
    edges_s = list(accumulate(durations_s))
    speech = SpeechWindow(0, NOISE, tuple(map(Span, edges_s[::2], edges_s[1::2], strict=False)))
    padded = include_pauses(speech)
    chunks = split_into_chunks(padded, 10)
    assert max(chunk.speech_s for chunk in chunks) <= 10
    assert sum(chunk.speech_s for chunk in chunks) == pytest.approx(padded.speech_s, abs=1e-3)
    assert padded.speech_s >= speech.speech_s
    assert all(first.end_s <= second.start_s + 1e-9 for first, second in pairwise(chunks))


def test_split_into_chunks_cuts_at_a_pause():
    waveform = NOISE.copy()
    waveform[8 * SAMPLE_RATE : round(8.3 * SAMPLE_RATE)] = 0
    first, _ = split_into_chunks(SpeechWindow(0, waveform, (Span(0, 15),)), 10)
    assert 8 < first.end_s < 8.3


@pytest.mark.parametrize("aligned_start_s", [1.2, 2.4])
def test_snap_to_onsets_corrects_only_the_word_after_a_pause(aligned_start_s):
    words = [*make_words("one two"), Word(aligned_start_s, 2.5, " three", 0, "en"), *make_words("four", 2.5)]
    snapped = snap_to_onsets(words, [SpeechWindow(0, NOISE, (Span(0, 1), Span(2, 3)))])
    assert [word.start_s for word in snapped] == [0, 0.5, 2, 2.5]


def test_split_sentences_ignores_abbreviations_and_decimals():
    words = make_words("Mr. Lee of the U.S. Treasury owes $9.99. Pay now! Why")
    assert list(map(join_words, split_sentences(words))) == [
        "Mr. Lee of the U.S. Treasury owes $9.99.",
        "Pay now!",
        "Why",
    ]


@given(st.lists(st.sampled_from(["so", "well,", "yes."]), max_size=80))
def test_split_sentences_keeps_every_word_and_limits_the_length(texts):
    words = make_words(" ".join(texts))
    sentences = list(split_sentences(words))
    assert [word for sentence in sentences for word in sentence] == words
    assert all(sentence[-1].end_s - sentence[0].start_s <= 12 for sentence in sentences)


def test_attach_transcripts_keeps_a_sentence_whole_across_a_late_speaker_change():
    analyses = [make_analysis(0, Span(0, 2.4)), make_analysis(1, Span(2.4, 5))]
    first, second = attach_transcripts(analyses, make_words("Who is calling please? This is your bank."))
    assert list_texts(first) == ["Who is calling please?"]
    assert list_texts(second) == ["This is your bank."]


def test_attach_transcripts_splits_a_sentence_that_two_speakers_share():
    analyses = [make_analysis(0, Span(0, 2)), make_analysis(1, Span(2, 4))]
    first, second = attach_transcripts(analyses, make_words("so I told him no you did not"))
    assert list_texts(first) == ["so I told him"]
    assert list_texts(second) == ["no you did not"]


def test_attach_transcripts_gives_each_channel_its_words_and_language():
    analyses = [make_analysis(index, Span(0, 2), channel=index) for index in range(3)]
    words = make_words("Guten Tag.", channel=1, language="de") + make_words("Good morning.")
    assert [
        (analysis.language, list_texts(analysis)) for analysis in attach_transcripts(analyses, words)
    ] == [
        ("en", ["Good morning."]),
        ("de", ["Guten Tag."]),
        (None, []),
    ]


@pytest.fixture
def dialogue():
    return [
        replace(
            make_analysis(0),
            language="en",
            transcript=(TranscriptSegment(3599.5, 3600.25, "<b>AT&T\n\n-->"),),
        ),
        replace(make_analysis(1), language="en", transcript=(TranscriptSegment(1, 2.5, "Hello."),)),
    ]


def test_to_srt_orders_names_and_neutralizes_the_lines(dialogue):
    assert to_srt(dialogue, ["{Ann}", ""]) == (
        "1\n00:00:01,000 --> 00:00:02,500\nSpeaker 2: Hello.\n\n"
        "2\n00:59:59,500 --> 01:00:00,250\n(Ann): ‹b›AT&T --›\n\n"
    )


def test_to_vtt_orders_names_and_escapes_the_lines(dialogue):
    assert to_vtt(dialogue, ["<Ann>", ""]) == (
        "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\n<v Speaker 2>Hello.\n\n"
        "00:59:59.500 --> 01:00:00.250\n<v &lt;Ann&gt;>&lt;b&gt;AT&amp;T --&gt;\n\n"
    )


def test_render_transcript_html_escapes_names_and_words(dialogue):
    html = render_transcript_html(dialogue, ["<Ann>", "Bo"])
    assert "&lt;Ann&gt;:" in html
    assert "&lt;b&gt;AT&amp;T" in html
