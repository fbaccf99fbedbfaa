"""Clips for training and evaluation: corpora, their augmented copies and a cache of their embeddings."""
