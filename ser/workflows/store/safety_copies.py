"""The backups that `restore --replace` writes to the data directory, and which erasure also applies to."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import exc
from sqlalchemy.orm import Session

from db.schema import UnknownSchemaError, migrate_schema
from db.sqlite import open_backup
from ser.errors import EarmarkError
from ser.runtime.settings import read_settings

_FILE_NAME = "before-restore-{}.backup"


def make_safety_copy_path() -> Path:
    return read_settings().home / _FILE_NAME.format(time.time_ns() // 10**6)


def list_safety_copies() -> list[Path]:
    return sorted(read_settings().home.glob(_FILE_NAME.format("*")))


def map_safety_copies[T](operation: Callable[[Session], T]) -> list[T]:
    """Run `operation` in one transaction on each safety copy, and return the results.

    A copy that cannot be used is logged and skipped, so that it blocks no erasure in the store or another copy.
    """
    results = []
    for path in list_safety_copies():
        try:
            with open_backup(path) as session:
                migrate_schema(session.connection())
                results.append(operation(session))
        except (exc.SQLAlchemyError, UnknownSchemaError, EarmarkError, ValueError) as error:
            logging.getLogger(__name__).warning(
                "The safety copy %s cannot be used, and may hold erased data. Delete it. Cause: %s",
                path,
                getattr(error, "orig", error),
            )
    return results
