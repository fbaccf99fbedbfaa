"""Benchmarks that measure every published figure."""
