"""The time of every page, API route, command and Python call, and five speed floors. Tables are printed as Markdown."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from benchmarks import clock
from benchmarks.interfaces import commands, floors, server
from benchmarks.interfaces.inputs import fill_store, write_inputs
from benchmarks.report import Figure, print_table
from benchmarks.studies.scratch import use_temporary_home

_SCALES = (1, 10)
_MAX_GROWTH = 12


def run(shared: Path) -> Iterator[Figure]:
    floor_figures = list(floors.run(shared))
    floors.print_floors(floor_figures)
    yield from floor_figures
    yield from measure_interfaces(shared)


def measure_interfaces(shared: Path) -> Iterator[Figure]:
    timings_by_scale = []
    for scale in _SCALES:
        with use_temporary_home() as home:
            inputs = write_inputs(shared, home.parent, scale)
            study = fill_store(scale)
            timings = chain(
                commands.time_python_calls(inputs),
                commands.time_commands(inputs),
                server.time_server(inputs, study, home),
                commands.time_maintenance(inputs),
            )
            timings_by_scale.append(list(tqdm(timings, f"interfaces at scale {scale}", mininterval=10)))
    pairs = list(zip(timings_by_scale[0], timings_by_scale[-1], strict=True))
    print(f"\nIn {clock.get_unit()}:")
    print_table(
        ["interface", "input", "small, cold", "small, warm", "large, cold", "large, warm"],
        (
            [small.name, small.input_name, *small.format_cells(), *large.format_cells()]
            for small, large in pairs
        ),
    )
    small, large = max(pairs, key=lambda pair: pair[1].cold_s / pair[0].cold_s)
    yield Figure(
        f"the large input, times as long, worst of {len(pairs)}: {small.name}",
        large.cold_s / small.cold_s,
        "×",
        floor=_MAX_GROWTH,
        lower_is_better=True,
    )
