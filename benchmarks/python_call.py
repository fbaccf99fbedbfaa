"""A program that prints the times of a first and a second call of one function of the Python API.

It imports nothing else of Earmark's, so the first call includes the function's imports and its models.
"""

import sys
from collections.abc import Callable

import ser
from benchmarks.clock import measure_seconds


def prepare_call(name: str, path: str) -> Callable[[], object]:
    if name == "to_frame":
        analyses = ser.analyze(path)
        return lambda: ser.to_frame(analyses)
    speaker_names = iter(("Ada", "Ben"))
    special_calls = {
        "compare": lambda: ser.compare(path, path, who=("all", "all")),
        "enroll_speaker": lambda: ser.enroll_speaker(next(speaker_names), path, who="all"),
        "identify_speaker": lambda: ser.identify_speaker(path, who="all"),
        "list_speakers": lambda: ser.list_speakers(),
        "remove_speaker": lambda: ser.remove_speaker(next(speaker_names)),
    }
    return special_calls.get(name, lambda: getattr(ser, name)(path))


if __name__ == "__main__":
    call = prepare_call(*sys.argv[1:])
    print(measure_seconds(call), measure_seconds(call))
