"""Saving, searching and showing cases."""
