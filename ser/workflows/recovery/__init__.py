"""Backing the store up, restoring it, and moving it to another database."""
