"""Listening and recording studies, from their design to their export."""
