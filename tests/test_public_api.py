"""The `ser` package's lazy exports at run time. mypy checks their types in public_api_types.py."""

import pydoc
import subprocess
import sys

import pytest

import ser

FUNCTION_NAMES = [
    "analyze",
    "audit",
    "baseline",
    "compare",
    "embed",
    "enroll_speaker",
    "evaluate",
    "identify_speaker",
    "list_speakers",
    "remove_speaker",
    "to_frame",
    "train",
]


def test_dir_lists_public_names():
    assert dir(ser) == ["EarmarkError", *FUNCTION_NAMES]


def test_help_shows_signatures():
    help_text = pydoc.render_doc(ser, renderer=pydoc.plaintext)
    assert "class EarmarkError(" in help_text
    for name in FUNCTION_NAMES:
        assert f"\n    {name}(" in help_text


def test_misspelt_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="analyse"):
        ser.analyse("a.wav")


def test_import_loads_no_submodule():
    command = [sys.executable, "-c", "import sys, ser; print(*sys.modules)"]
    module_names = subprocess.check_output(command, text=True).split()
    assert [name for name in module_names if name.startswith(("ser.", "numpy"))] == []
