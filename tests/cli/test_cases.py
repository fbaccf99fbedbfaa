import json

import pytest

from harness.voices import load_example_waveform, make_silence
from ser import examples
from ser.audio.decode import SAMPLE_RATE
from ser.audio.encode import to_wav


@pytest.fixture
def calls(tmp_path, monkeypatch, fake_transcriber):
    """Write two calls and a silent file to calls/ in the working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls").mkdir()
    waveforms = {
        "a": load_example_waveform(),
        "b": load_example_waveform(examples.SYNTHETIC),
        "c": make_silence(1),
    }
    for name, waveform in waveforms.items():
        (tmp_path / f"calls/{name}.wav").write_bytes(to_wav(waveform))


def parse_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


@pytest.mark.slow
@pytest.mark.usefixtures("calls")
def test_cases_are_added_found_and_removed(earmark, tmp_path):
    def search_cases(*options):
        return parse_lines(earmark("cases", "search", *options, "--format", "json"))

    added = earmark("cases", "add", "calls", "--format", "json")
    assert added.returncode == 1
    _, second, failure = parse_lines(added)
    assert "script" in {match["kind"] for match in second["matches"]}
    assert "no speech" in failure["error"]
    assert earmark("cases", "add", "calls/a.wav").stdout.startswith("Case 1: ")
    assert [row["title"] for row in parse_lines(earmark("cases", "list", "--format", "json"))] == [
        "b.wav",
        "a.wav",
    ]

    assert [hit["case_id"] for hit in search_cases("--text", "cups")] == [2, 1]
    assert "More than 1 calls match" in earmark("cases", "search", "--text", "cups", "--limit", 1).stderr
    assert search_cases("--text", "saucer") == []
    assert search_cases("--voice", "calls/a.wav")[0]["case_id"] == 1
    (tmp_path / "cut.wav").write_bytes(to_wav(load_example_waveform()[SAMPLE_RATE:]))
    [hit] = search_cases("--recording", "cut.wav")
    assert hit["file"].endswith("a.wav")
    assert hit["start_s"] == pytest.approx(1, abs=0.05)

    assert earmark("cases", "remove", hit["file"], "2").stdout == "Case 1 is erased.\nCase 2 is erased.\n"
    assert search_cases("--text", "cups") == []


@pytest.mark.usefixtures("calls")
def test_add_saves_a_batch_as_one_case(earmark):
    earmark("cases", "add", "calls", "--batch", "--title", "\x1b[2JMonday")
    assert earmark("cases", "list").stdout.splitlines()[1].endswith(r"2  \x1b[2JMonday")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search"], "exactly one of"),
        (["search", "--text", "a", "--voice", "a.wav"], "exactly one of"),
        (["search", "--recording", "missing.wav"], "cannot be opened"),
        (["remove", "7"], "no case 7"),
        (["remove", "missing.wav"], "no case 'missing.wav'"),
        (["add", "a.wav", "--title", " "], "1 to 200 characters"),
    ],
)
def test_cases_reports_invalid_arguments(earmark, arguments, message):
    process = earmark("cases", *arguments)
    assert process.returncode == 1
    assert message in process.stderr
