"""The `earmark features` command."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ser.cli.terminal import SchedulerOption, escape_unprintable, print_message
from ser.errors import AudioError

_SET_HELP = "compact, large, prosody, spectrum, quality, teager, mfcc, lfcc, cqcc, gfcc, lpcc, plp or tecc."


def print_features(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, and folders to search.")],
    set_name: Annotated[str, typer.Option("--set", metavar="NAME", help=_SET_HELP)] = "compact",
    per_frame: Annotated[bool, typer.Option("--tracks", help="The set's tracks, a row each 10 ms.")] = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Print acoustic features as CSV, a row a voice. A file that fails is reported, and the others go on."""
    from tqdm import tqdm

    from ser.analysis.feature_tables import build_channel_tables, format_csv_header, format_csv_rows
    from ser.audio.batch import process_files
    from ser.corpora.sources import iter_audio_paths
    from ser.features.sets import get_feature_set

    selected_set = get_feature_set(set_name)
    files = list(iter_audio_paths(paths))
    results = process_files(
        partial(build_channel_tables, selected_set.name, per_frame), files, scheduler=scheduler
    )
    has_failed = False
    has_header = False
    for file, result in zip(tqdm(files, leave=False, disable=None, delay=1), results, strict=True):
        if isinstance(result, AudioError):
            print_message(str(result))
            has_failed = True
            continue
        for channel, (columns, rows) in result.items():
            if not has_header:
                sys.stdout.write(format_csv_header(columns))
                has_header = True
            sys.stdout.writelines(format_csv_rows(escape_unprintable(str(file)), channel, selected_set, rows))
    raise typer.Exit(int(has_failed))
