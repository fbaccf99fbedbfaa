"""Aggregation of stored votes into each study's results and each clip's consensus label."""
