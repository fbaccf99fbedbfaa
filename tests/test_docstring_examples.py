"""Runs the example in each public function's docstring."""

import annotationlib
import doctest
import inspect
import shutil

import pytest

import ser
from harness.voices import load_example_waveform
from ser import examples
from ser.audio.encode import to_wav

pytestmark = pytest.mark.slow
PUBLIC_FUNCTIONS = [name for name in ser.__all__ if not inspect.isclass(getattr(ser, name))]
# emotion -> eSpeak's pitch and speed
ESPEAK_SETTINGS = {"happy": (85, 200), "sad": (15, 140)}


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory, speak):
    """Return a directory with the files that the examples name."""
    directory = tmp_path_factory.mktemp("examples")
    clips = {
        "reading.wav": examples.NATURAL,
        "neutral.wav": examples.LONG,
        "synthetic.wav": examples.SYNTHETIC,
    }
    for file_name, title in clips.items():
        (directory / file_name).write_bytes(to_wav(load_example_waveform(title)))
    (directory / "corpus/audio").mkdir(parents=True)
    rows = ["file,speaker,emotion"]
    for number in range(12):
        for emotion, (pitch, speed) in ESPEAK_SETTINGS.items():
            file_name = f"audio/{emotion}-{number}.wav"
            (directory / "corpus" / file_name).write_bytes(speak(number, pitch=pitch, speed=speed))
            rows.append(f"{file_name},voice-{number % 8},{emotion}")
    (directory / "corpus/labels.csv").write_text("\n".join(rows))
    shutil.copytree(directory / "corpus", directory / "mislabelled")
    wrong_labels = "\n".join(rows).replace("sad-3.wav,voice-3,sad", "sad-3.wav,voice-3,happy")
    (directory / "mislabelled/labels.csv").write_text(wrong_labels)
    return directory


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_docstring_example_gives_its_output(name, example_directory, monkeypatch):
    monkeypatch.chdir(example_directory)
    test = doctest.DocTestParser().get_doctest(getattr(ser, name).__doc__, {}, name, None, None)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_docstring_describes_every_parameter(name):
    function = getattr(ser, name)
    parameters = inspect.signature(function, annotation_format=annotationlib.Format.STRING).parameters
    assert [parameter for parameter in parameters if f"    {parameter}: " not in function.__doc__] == []
