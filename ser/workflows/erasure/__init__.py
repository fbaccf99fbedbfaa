"""Deleting data together with all that was derived from it, and withdrawing consent."""
