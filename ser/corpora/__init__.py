"""Reads directories, zip archives and tables as labelled files. This package does not depend on the store."""
