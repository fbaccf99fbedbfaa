"""A temporary PostgreSQL server for tests and benchmarks. It listens only on a socket in a private directory."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import psycopg
from sqlalchemy import make_url

from harness.waiting import wait_until

# Debian keeps the server's programs off the PATH.
INITDB = ("initdb", *map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))


class PostgresServer:
    """A context manager that initializes and starts a cluster, and deletes it on exit."""

    def __init__(self, initdb=None, *, durable=False):
        self._bin_directory = Path(initdb or next(filter(None, map(shutil.which, INITDB)))).resolve().parent
        self._durable = durable
        self._database_ids = count()

    def __enter__(self):
        self.directory = Path(mkdtemp(prefix="earmark-postgres-"))
        # PostgreSQL refuses to run as root.
        self._process_options = {"user": "nobody", "cwd": self.directory} if os.geteuid() == 0 else {}
        if self._process_options:
            shutil.chown(self.directory, "nobody")
        options = ["--username=earmark", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [self._bin_directory / "initdb", *options, self.directory / "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._process_options)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        options = ["-D", self.directory / "data", "-k", self.directory, "-h", "", "-p", "5432"]
        with (self.directory / "log").open("a") as log:
            command = [self._bin_directory / "postgres", *options, f"--fsync={self._durable}"]
            self.process = subprocess.Popen(command, stderr=log, **self._process_options)
        wait_until(self._is_ready, timeout_s=120, describe_failure=(self.directory / "log").read_text)

    def _is_ready(self):
        """Return whether the server accepts connections. Raises `RuntimeError` with its log if it has exited."""
        try:
            self._execute_statement("SELECT 1")
        except psycopg.OperationalError:
            if self.process.poll() is not None:
                raise RuntimeError((self.directory / "log").read_text()) from None
            return False
        return True

    def stop(self):
        """Stop the server immediately and without a checkpoint, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _execute_statement(self, statement):
        with psycopg.connect(self._build_url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def database(self, template_url=None):
        """Yield the URL of an empty database, or of a copy of `template_url`, and drop the database on exit."""
        name = f"store{next(self._database_ids)}"
        template_name = make_url(template_url).database if template_url else "template1"
        self._execute_statement(f"CREATE DATABASE {name} TEMPLATE {template_name}")
        try:
            yield self._build_url(name)
        finally:
            self._execute_statement(f"DROP DATABASE {name} WITH (FORCE)")

    def _build_url(self, name):
        return f"postgresql://earmark@/{name}?host={self.directory}&port=5432"
