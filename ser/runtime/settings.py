"""Every setting that Earmark reads from the environment: the field `x` is the variable EARMARK_X."""

import os
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, get_args

import platformdirs

from ser.errors import EarmarkError
from ser.runtime.parallel import CORE_COUNT


def _parse_path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("a whole number, 1 or more")
    return int(text)


def _parse_switch(text: str) -> bool:
    if text not in ("0", "1"):
        raise ValueError("0 or 1")
    return text == "1"


def _parse_url(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~-]+)*/?", text):
        raise ValueError("an address such as https://lab.example/earmark")
    return text.rstrip("/")


_DEFAULT_HOME = platformdirs.user_data_path("earmark", appauthor=False)
Count = Annotated[int, _parse_count]


@dataclass(frozen=True)
class Settings:
    """Holds the value of each EARMARK_ variable. Each field's type is annotated with its parser."""

    home: Annotated[Path, _parse_path] = _DEFAULT_HOME
    database_url: Annotated[str | None, str] = None
    encoder: Annotated[Path | None, _parse_path] = None
    transcriber: Annotated[str, str] = "small"
    auto_transcribe: Annotated[bool, _parse_switch] = True
    public_url: Annotated[str | None, _parse_url] = None
    open_browser: Annotated[bool, "1".__eq__] = False
    jobs: Count = CORE_COUNT
    open_mb: Count = 1500
    visitor_file_mb: Count = 25
    visitor_minutes: Count = 10
    visitor_jobs_per_minute: Count = 60
    visitor_upload_mb_per_hour: Count = 250
    visitor_stored_mb_per_day: Count = 20
    visitor_live_minutes_per_hour: Count = 60
    live_streams: Count = 60
    unapproved_mb: Count = 500
    sharing: Annotated[bool, _parse_switch] = True
    shared_mb: Count = 500

    @property
    def database_file(self) -> Path:
        return self.home / "earmark.sqlite"

    @property
    def has_store(self) -> bool:
        return self.database_url is not None or self.database_file.exists()


VARIABLES = {f"EARMARK_{setting.name.upper()}": setting for setting in fields(Settings)}


def read_settings() -> Settings:
    """Read the settings from the current environment. An empty variable counts as unset."""
    values = {}
    for variable, setting in VARIABLES.items():
        if text := os.environ.get(variable, "").strip():
            parse = get_args(setting.type)[1]
            try:
                values[setting.name] = parse(text)
            except ValueError as expected_format:
                raise EarmarkError(f"{variable} is {text!r}. Set it to {expected_format}.") from None
    return Settings(**values)
