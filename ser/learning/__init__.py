"""Fits adapters for the pretrained heads on labelled embeddings, and evaluates them."""
