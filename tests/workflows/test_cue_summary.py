"""Cues in the results, the call summary and the report."""

from harness.fake_transcriber import FakeTranscriber
from harness.voices import load_example_waveform
from ser.analysis import analyze_recording, to_dict
from ser.analysis.call_summary import summarize_call
from ser.analysis.report import render_cues_html, render_timeline_html
from ser.audio.decode import Recording
from ser.models.pretrained import load_pretrained_bundle


def analyze_words(text=None, language="en"):
    transcriber = text and FakeTranscriber(text, language=language)
    recording = Recording("call.wav", (load_example_waveform(),))
    return analyze_recording(recording, load_pretrained_bundle(), speakers=1, transcriber=transcriber)


def test_cues_are_in_the_json_with_the_times_of_their_sentence():
    result = to_dict(analyze_words("Good day. You owe $999.")[0])
    assert result["cues_searched"]
    assert result["cues"] == (result["transcript"][1] | {"kind": "money", "text": "You owe $999"},)


def test_summarize_call_leads_with_the_first_cue_of_each_kind():
    analyses = analyze_words("Press 1. You owe $999. Press 2 <b>now</b>.")
    assert [(event.cue_title, event.text) for event in summarize_call(analyses, ["Jo"])[:2]] == [
        ("Sum of money", "“You owe $999”"),
        ("Demand to press or call", "“Press 1”"),
    ]
    html = render_timeline_html(analyses, ["Jo"])
    assert html.index("You owe $999") < html.index("1 more of these kinds") < html.index("One person speaks")
    assert "Press 2 &lt;b&gt;now" in html
    assert "never a verdict of fraud" in html


def test_timeline_says_that_another_language_was_not_searched():
    analyses = analyze_words("Su cuenta será suspendida.", language="es")
    html = render_timeline_html(analyses, ["Jo"])
    assert not analyses[0].cues_searched
    assert "Jo was not searched for cues" in html
    assert "No cue was found" not in html


def test_timeline_says_no_cue_was_found_only_after_a_search():
    assert "No cue was found" in render_timeline_html(analyze_words("The kettle is on."), ["Jo"])
    untranscribed = analyze_words()
    assert untranscribed[0].cues is None
    assert render_cues_html(untranscribed, ["Jo"]) == ""
