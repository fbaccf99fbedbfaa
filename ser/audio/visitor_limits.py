"""The limits on a visitor's file, which the settings can make stricter than the general limits."""

from dataclasses import replace

from ser.audio.decode import DEFAULT_LIMITS, DecodeLimits
from ser.runtime.quotas import MB
from ser.runtime.settings import read_settings


def get_visitor_limits() -> DecodeLimits:
    return replace(
        DEFAULT_LIMITS,
        max_bytes=min(read_settings().visitor_file_mb * MB, DEFAULT_LIMITS.max_bytes),
        max_duration_s=min(read_settings().visitor_minutes * 60, DEFAULT_LIMITS.max_duration_s),
    )
