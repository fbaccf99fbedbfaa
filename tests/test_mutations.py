import sys

import pytest

from harness.mutations import fuzz_reader

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("reader", "count"), {"audio": 30, "csv": 400, "zip": 600, "model": 30, "backup": 8}.items()
)
def test_reader_accepts_or_rejects_mutated_files_without_crashing(reader, count):
    outcomes, crashes = fuzz_reader(reader, count)
    assert crashes == {}
    assert outcomes.keys() == {"read", "refused"}
