"""Turns a recording into verdicts. This package does not use the store."""

from ser.analysis.pipeline import analyze_recording
from ser.analysis.results import Analysis, to_dict, to_row, to_rttm

__all__ = ["Analysis", "analyze_recording", "to_dict", "to_row", "to_rttm"]
