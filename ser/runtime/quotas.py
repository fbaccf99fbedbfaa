"""Quotas and rate limits for everyone but the admin. Each server keeps its own counters, in memory."""

import math
import time
from dataclasses import dataclass

from limits import RateLimitItem, RateLimitItemPerDay, RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from ser.errors import EarmarkError
from ser.runtime.settings import read_settings

MB = 2**20
# A school shares one address, and a script can present a new browser id with each request.
BROWSERS_PER_ADDRESS = 20
MAX_FAILED_ATTEMPTS_PER_MINUTE = 10
_limiter = FixedWindowRateLimiter(MemoryStorage())


class LimitError(EarmarkError):
    """A quota or rate limit was exceeded. The request may be retried after `wait_s` seconds."""

    def __init__(self, reason: str, wait_s: float) -> None:
        self.wait_s = max(math.ceil(wait_s), 1)
        if self.wait_s > 2 * 3600:
            unit, unit_s = "hours", 3600
        elif self.wait_s > 2 * 60:
            unit, unit_s = "minutes", 60
        else:
            unit, unit_s = "seconds", 1
        super().__init__(f"{reason} Try again in {max(math.ceil(self.wait_s / unit_s), 2)} {unit}.")


@dataclass(frozen=True)
class Visitor:
    browser: str
    address: str


def consume_job_quota(visitor: Visitor) -> None:
    max_jobs = read_settings().visitor_jobs_per_minute
    _consume_quota(
        visitor, RateLimitItemPerMinute(max_jobs, namespace="jobs"), 1, f"start {max_jobs} jobs a minute"
    )


def consume_upload_quota(visitor: Visitor, byte_count: int) -> None:
    max_mb = read_settings().visitor_upload_mb_per_hour
    _consume_quota(
        visitor,
        RateLimitItemPerHour(max_mb * MB, namespace="uploads"),
        byte_count,
        f"upload {max_mb} MB an hour",
    )


def consume_storage_quota(visitor: Visitor, byte_count: int) -> None:
    max_mb = read_settings().visitor_stored_mb_per_day
    _consume_quota(
        visitor,
        RateLimitItemPerDay(max_mb * MB, namespace="storage"),
        byte_count,
        f"save {max_mb} MB of clips a day",
    )


def consume_live_quota(visitor: Visitor, duration_s: int) -> None:
    max_minutes = read_settings().visitor_live_minutes_per_hour
    _consume_quota(
        visitor,
        RateLimitItemPerHour(60 * max_minutes, namespace="live"),
        duration_s,
        f"be live {max_minutes} minutes an hour",
    )


def check_failed_attempts(address: str, credential_type: str) -> None:
    """Raise `LimitError` if `address` has too many failed attempts with this `credential_type`.

    Call it before verifying the credential, so that a correct one is rejected just as a wrong one is.
    """
    _check_limit(
        _make_attempt_limit(credential_type),
        address,
        1,
        f"Too many wrong {credential_type}s came from your address.",
    )


def record_failed_attempt(address: str, credential_type: str) -> None:
    _limiter.hit(_make_attempt_limit(credential_type), address)


def _make_attempt_limit(credential_type: str) -> RateLimitItem:
    return RateLimitItemPerMinute(MAX_FAILED_ATTEMPTS_PER_MINUTE, namespace=credential_type)


def _consume_quota(visitor: Visitor, limit: RateLimitItem, cost: int, description: str) -> None:
    address_limit = type(limit)(limit.amount * BROWSERS_PER_ADDRESS, namespace=limit.namespace)
    _check_limit(limit, visitor.browser, cost, f"A visitor may {description}, and you have reached that.")
    _check_limit(
        address_limit,
        visitor.address,
        cost,
        f"A visitor may {description}, and your network has used its share.",
    )
    _limiter.hit(limit, visitor.browser, cost=cost)
    _limiter.hit(address_limit, visitor.address, cost=cost)


def _check_limit(limit: RateLimitItem, identifier: str, cost: int, reason: str) -> None:
    if not _limiter.test(limit, identifier, cost=cost):
        raise LimitError(reason, _limiter.get_window_stats(limit, identifier).reset_time - time.time())
