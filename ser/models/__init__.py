"""Embeddings, the heads that score them, and model files."""
