"""`earmark analyze --transcribe`, and its subtitle formats."""

import csv
import io
import json

import pytest

from ser.errors import TranscriberError
from ser.text.whisper_transcriber import WhisperTranscriber


@pytest.fixture
def clip_path(speak, tmp_path):
    path = tmp_path / "clip.wav"
    path.write_bytes(speak())
    return path


def test_analyze_transcribes_only_on_request(earmark, clip_path, fake_transcriber):
    plain = json.loads(earmark("analyze", clip_path, "--format", "json").stdout)
    transcribed = json.loads(earmark("analyze", clip_path, "--format", "json", "--transcribe").stdout)
    assert plain["language"] is None
    assert plain["transcript"] is None
    assert transcribed["language"] == "en"
    assert [list(segment) for segment in transcribed["transcript"]] == [["start_s", "end_s", "text"]] * 2
    assert transcribed["emotion"] == plain["emotion"]


def test_table_and_csv_keep_a_transcript_as_text(earmark, clip_path, fake_transcriber):
    fake_transcriber.texts = ["=SUM(A1), \x1b[2J then."]
    table = earmark("analyze", clip_path, "--transcribe").stdout
    [row] = csv.DictReader(
        io.StringIO(earmark("analyze", clip_path, "--transcribe", "--format", "csv").stdout)
    )
    assert "language en" in table
    assert table.endswith("=SUM(A1), \\x1b[2J then.\n")
    assert row["language"] == "en"
    assert row["transcript"] == "'=SUM(A1), \\x1b[2J then."


@pytest.mark.parametrize(
    ("subtitle_format", "start"), [("srt", "1\n00:00:00,"), ("vtt", "WEBVTT\n\n00:00:00.")]
)
def test_subtitle_formats_imply_transcribe(earmark, clip_path, fake_transcriber, subtitle_format, start):
    result = earmark("analyze", clip_path, "--format", subtitle_format)
    assert result.returncode == 0
    assert result.stdout.startswith(start)
    assert result.stdout.endswith("\nThe cups are on the shelf.\n\n")


def test_subtitle_formats_reject_several_files(earmark, clip_path):
    result = earmark("analyze", clip_path, clip_path.copy(clip_path.with_stem("copy")), "--format", "srt")
    assert result.returncode == 1
    assert "takes one file, got 2" in result.stderr


def test_unknown_transcriber_is_rejected_before_the_analysis(earmark, clip_path):
    result = earmark("analyze", clip_path, "--transcriber", "huge")
    assert result.returncode == 1
    assert result.stdout == ""
    assert "tiny, base, small" in result.stderr
    assert "got 'huge'" in result.stderr


def test_failed_download_leaves_the_verdicts(earmark, clip_path, monkeypatch):
    def fail_to_load(_self):
        raise TranscriberError("The transcription model could not be fetched.")

    monkeypatch.setattr(WhisperTranscriber, "load", fail_to_load)
    result = earmark("analyze", clip_path, "--transcribe", "--format", "json")
    assert result.returncode == 1
    assert "could not be fetched. The verdicts follow without transcripts." in result.stderr
    assert json.loads(result.stdout)["emotion"]["label"]
