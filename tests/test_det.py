"""The benchmark's reader of ASVspoof protocols."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness.voices import load_example_waveform
from ser import examples
from ser.audio.encode import to_wav

pytestmark = pytest.mark.slow

PROTOCOL_TEMPLATES = {
    "2019": "LA_0079 {} - - bonafide\nLA_0080 {} - A01 spoof\n",
    "2017": "{}.wav genuine M0001 S01 - - -\r\n\r\n{}.wav spoof M0002 S02 E01 P01 R01\r\n",
}


@pytest.fixture
def audio_directory(tmp_path):
    for name, title in {"T_1": examples.NATURAL, "T_2": examples.SYNTHETIC}.items():
        (tmp_path / f"{name}.wav").write_bytes(to_wav(load_example_waveform(title)))
    return tmp_path


def run_det_benchmark(protocol, audio_directory):
    file = audio_directory / "protocol.txt"
    file.write_text(protocol)
    command = [
        sys.executable,
        "-m",
        "benchmarks.det",
        file,
        audio_directory,
        "--curves",
        audio_directory / "det.html",
    ]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])


def test_det_benchmark_scores_the_lines_of_both_editions(audio_directory):
    protocol = "".join(template.format("T_1", "T_2") for template in PROTOCOL_TEMPLATES.values())
    result = run_det_benchmark(protocol, audio_directory)
    assert result.stdout.split()[:3] == ["EER,", "Earmark", "0"]
    assert "4/4" in result.stderr
    assert "Spoofs missed" in (audio_directory / "det.html").read_text()


def test_det_benchmark_reports_the_line_of_a_missing_file(audio_directory):
    assert (
        "line 2" in run_det_benchmark(PROTOCOL_TEMPLATES["2019"].format("T_1", "T_3"), audio_directory).stderr
    )
