"""Static checks of the public API's types, run by mypy.

Each `type: ignore` marks a call that must be a type error: mypy reports the comment as unused otherwise.
"""

from typing import assert_type

import ser
from ser.analysis import Analysis
from ser.errors import EarmarkError


def check_result_types() -> None:
    assert_type(ser.analyze("a.wav"), list[Analysis])
    assert_type(ser.analyze("a.wav")[0].duration_s, float)
    assert_type(ser.audit("corpus")[0].files, tuple[str, ...])
    assert_type(ser.identify_speaker("a.wav").name, str | None)
    assert_type(ser.EarmarkError(), EarmarkError)


def check_invalid_calls_are_rejected() -> None:
    ser.analyse("a.wav")  # type: ignore[attr-defined]
    ser.analyze("a.wav", speakers="two")  # type: ignore[arg-type]
    ser.audit(1)  # type: ignore[arg-type]
    ser.baseline()  # type: ignore[call-arg]
    ser.compare("a.wav")  # type: ignore[call-arg]
    ser.embed("a.wav", rate="16 kHz")  # type: ignore[arg-type]
    ser.enroll_speaker("Ann")  # type: ignore[call-arg]
    ser.to_frame(1)  # type: ignore[arg-type]
    ser.train(1)  # type: ignore[arg-type]
