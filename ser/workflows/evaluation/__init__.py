"""Scoring a model against a corpus's labels, without training."""
