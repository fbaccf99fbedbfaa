"""Runs each topic's code at a tiny size on made-up data, to check that it still runs. Its figures mean nothing."""
