"""The `--report` option of `analyze` and `compare`, and the batch report."""

import hashlib
import json
import os
import re
from dataclasses import replace
from html import escape
from urllib.parse import unquote

import pytest

import ser
from harness.voices import load_example_waveform
from ser.analysis.report import render_batch_html
from ser.analysis.report.batch_summary import BatchEntry
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav
from ser.text.cues import Cue


def write_clip(path, gain=1.0):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(to_wav(gain * load_example_waveform()[: 2 * SAMPLE_RATE]))
    return path


def get_sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_analyze_report_links_a_separate_report_for_every_file(earmark, tmp_path):
    names = [
        "a/call.wav",
        "b/call.wav",
        "index",
        "..\\<img src=x>#?.wav",
        "con",
        "é" * 120,
        os.fsdecode(b"\xff.wav"),
    ]
    files = [write_clip(tmp_path / name, 1 - index / 10) for index, name in enumerate(names)]
    directory = tmp_path / "new" / "reports"
    result = earmark("analyze", *files, tmp_path / "missing.wav", "--report", directory, "--format", "json")
    assert result.returncode == 1
    assert [json.loads(line)["file"] for line in result.stdout.splitlines()][:-1] == list(map(str, files))
    assert result.stderr == f"Report: {directory / 'index-2.html'}\n"
    index = (directory / "index-2.html").read_text()
    assert "missing.wav cannot be opened" in index
    assert escape("<img src=x>") in index
    linked_paths = {directory / unquote(href) for href in re.findall(r'href="\./([^"]+)"', index)}
    assert set(tmp_path.rglob("*.html")) == linked_paths | {directory / "index-2.html"}
    assert directory / "_con.html" in linked_paths
    reports = [path.read_text() for path in linked_paths]
    assert [sum(get_sha256(file) in html for html in reports) for file in files] == [1] * len(files)
    assert not any("<img" in html for html in [index, *reports])


def test_analyze_report_overwrites_no_file_and_follows_no_link(earmark, tmp_path):
    clip = write_clip(tmp_path / "call.wav")
    (tmp_path / "call.wav.html").write_text("notes")
    (tmp_path / "call.wav-2.html").symlink_to(tmp_path / "target")
    assert earmark("analyze", clip, "--report", tmp_path).returncode == 0
    assert (tmp_path / "call.wav.html").read_text() == "notes"
    assert not (tmp_path / "target").exists()
    assert "data:audio/wav;base64,UklGR" in (tmp_path / "call.wav-3.html").read_text()


@pytest.mark.parametrize("command", ["analyze", "compare"])
def test_report_rejects_a_file_as_its_directory_before_any_analysis(command, earmark, tmp_path):
    clip = write_clip(tmp_path / "call.wav")
    result = earmark(command, clip, clip, "--report", clip)
    assert result.returncode == 1
    assert result.stdout == ""
    assert "cannot be created" in result.stderr


def test_compare_report_has_the_printed_answer_and_both_files(earmark, tmp_path):
    files = [write_clip(tmp_path / "<b>.wav"), write_clip(tmp_path / "two.wav", 0.5)]
    result = earmark("compare", *files, "--report", tmp_path / "out", "--format", "json")
    assert result.stdout == earmark("compare", *files, "--format", "json").stdout
    [path] = (tmp_path / "out").iterdir()
    html = path.read_text()
    assert f"This pair's is {json.loads(result.stdout)['similarity']:.2f}" in html
    assert all(get_sha256(file) in html for file in files)
    assert html.count("data:audio/wav") == 2
    assert "<b>.wav" not in html


def test_batch_report_leads_with_the_recordings_that_have_cues(tmp_path):
    [voice] = ser.analyze(write_clip(tmp_path / "call.wav"), speakers=1)
    scam = replace(voice, cues=(Cue(0, 2, "money", "You owe $9"),))
    html = render_batch_html(
        [BatchEntry("plain.wav", [voice], ["Jo"]), BatchEntry("scam.wav", [scam], ["Al"])]
    )
    assert "Cues from the words<b>1 of 2</b>" in html
    assert (
        html.index("scam.wav")
        < html.index("You owe $9")
        < html.index("plain.wav")
        < html.index("not transcribed")
    )
