"""Annotation projects, in which a team cuts, labels and transcribes recordings."""
