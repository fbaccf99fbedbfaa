"""Analysing, comparing and identifying voices with the active model version."""
