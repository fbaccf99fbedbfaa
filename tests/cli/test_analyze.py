import csv
import json
import random
import subprocess
import sys

import pytest

from harness.voices import make_conversation
from ser.audio.encode import to_wav


def test_analyze_json_reports_invalid_files_and_continues(earmark, speak, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"")
    (tmp_path / "b.WAV").write_bytes(speak())
    (tmp_path / "._b.wav").write_bytes(b"left by macOS")
    (tmp_path / "notes.txt").write_text("no audio")
    result = earmark("analyze", tmp_path, tmp_path / "missing.wav", "--format", "json")
    empty, valid, missing = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert empty["file"] == str(tmp_path / "a.wav")
    assert "empty" in empty["error"]
    assert {"emotion", "spoof", "disguise", "voice", "timeline"} <= valid.keys()
    assert "cannot be opened" in missing["error"]


def test_analyze_detects_audio_in_directory_by_content(earmark, speak, tmp_path):
    for name in ("no ending", "camera.mts", "memo.3ga"):
        (tmp_path / name).write_bytes(speak())
    (tmp_path / "vectors.bin").write_bytes(random.Random(0).randbytes(50_000))
    result = earmark("analyze", tmp_path, "--format", "json")
    assert result.returncode == 0
    assert len(result.stdout.splitlines()) == 3


@pytest.mark.real_encoder
@pytest.mark.slow
def test_analyze_and_compare_handle_multiple_speakers(earmark, woman, tmp_path):
    path = tmp_path / "a call.wav"
    path.write_bytes(to_wav(make_conversation(woman)[0]))
    assert len(earmark("analyze", path, "--speakers", 1, "--format", "json").stdout.splitlines()) == 1
    lines = [line.split() for line in earmark("analyze", path, "--format", "rttm").stdout.splitlines()]
    assert {(len(line), line[1], line[7]) for line in lines} == {
        (10, "a_call", f"speaker_{index}") for index in (0, 1)
    }
    assert "which is meant" in earmark("compare", path, path).stderr
    assert earmark("compare", path, path, "--who-a", 0, "--who-b", 1).stdout.startswith("different")


def test_analyze_escapes_file_names_in_csv_and_table(earmark, speak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = '=1+1,"x"\x1b.wav'
    (tmp_path / name).write_bytes(speak())
    [row] = csv.DictReader(earmark("analyze", name, "--format", "csv").stdout.splitlines())
    assert row["file"] == '\'=1+1,"x"\\x1b.wav'
    assert -1 <= float(row["valence"]) <= 1
    table = earmark("analyze", name).stdout
    assert row["emotion"] in table
    assert "\x1b" not in table


@pytest.mark.slow
def test_analyze_avoids_heavy_imports_and_creates_no_store(speak, tmp_path, home):
    (tmp_path / "a.wav").write_bytes(speak())
    command = [sys.executable, "-X", "importtime", "-m", "ser", "analyze", tmp_path / "a.wav"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"streamlit", "pandas", "sklearn", "sqlalchemy", "numba", "torch"}
    assert not home.exists()
