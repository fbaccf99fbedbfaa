"""Transcription, and cues from the words."""
