"""Saved cases: calls that the admin keeps with their results, and searches by words, voice and recording."""
