"""Auditing a corpus for wrong labels, duplicates, one voice under two ids and clips without speech."""
