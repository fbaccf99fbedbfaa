import random
import secrets

import pytest


@pytest.fixture(autouse=True)
def _on_each_database(database_backend):
    """Run every test in this directory on SQLite and on PostgreSQL.

    A long simulation may name one of them by parametrizing `database_backend`, if shorter tests cover its queries.
    """


@pytest.fixture(autouse=True)
def _seed_trial_order(monkeypatch):
    """Seed the choice and order of trials. In a few random orders, a careless listener agrees with the crowd."""
    random.seed(0)
    monkeypatch.setattr(secrets, "randbits", random.Random(0).getrandbits)
