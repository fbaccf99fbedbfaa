"""Acoustic measurements, from frames to whole-clip statistics."""
