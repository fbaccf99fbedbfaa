"""Earmark's one database: tables, migrations and a module of queries per subject."""
