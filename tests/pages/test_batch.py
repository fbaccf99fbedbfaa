from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from pages.components.analysis.batch_table import BatchFile, format_headline, shorten_names, sort_files
from ser.analysis.call_profile import CallResult
from ser.analysis.results import Disguise, Spoof

COMMON_PREFIX = "interview_with_the_regional_manager_"


@given(st.lists(st.text("ab", max_size=50).map(lambda suffix: COMMON_PREFIX + suffix + ".wav"), max_size=8))
def test_shorten_names_keeps_names_unique(names):
    assert len(set(shorten_names(names).values())) == len(set(names))


def test_shorten_names_keeps_the_distinguishing_substring():
    names = [f"{COMMON_PREFIX}{month}_final_edited_copy_for_the_archive.wav" for month in ("may", "june")]
    assert list(shorten_names(names).values()) == [
        "…regional_manager_june_final_edited…",
        "…regional_manager_may_final_edited_…",
    ]


def make_file(name, spoof="natural", score=0.0, disguise="none"):
    voice = SimpleNamespace(spoof=Spoof(spoof, score, 0.0), disguise=Disguise(disguise, 0.0, 0.0), cues=None)
    return BatchFile(name, name, CallResult((voice,), ("",)))


def test_sort_files_puts_the_highest_score_first_and_failures_last():
    files = [
        BatchFile("bad", "bad", error="No speech."),
        make_file("low", score=0.1),
        make_file("high", score=0.9),
    ]
    assert [file.name for file in sort_files(files, "Score")] == ["high", "low", "bad"]
    assert [file.name for file in sort_files(files, "File order")] == ["low", "high", "bad"]


def test_format_headline_counts_each_unsure_voice_once():
    files = [
        make_file("a", "unsure", disguise="unsure"),
        make_file("b", "synthetic", disguise="unsure"),
        make_file("c"),
    ]
    headline = format_headline([file.result for file in files])
    assert headline == "3 voices, **1 synthetic**, **2 unsure** of origin or pitch."
