"""Runs experiments on stored corpora and directories, directly or in the background, and stores their results."""
