import pytest

from harness.waiting import wait_until


def test_wait_until_returns_the_first_true_result():
    results = iter([None, 0, "ready", "later"])
    assert wait_until(lambda: next(results), interval_s=0) == "ready"


def test_wait_until_reports_the_last_result_and_the_description_on_timeout():
    with pytest.raises(TimeoutError, match=r"condition was \[\] after 0.01 s. Log text"):
        wait_until(list, timeout_s=0.01, describe_failure=lambda: "Log text")
