"""The model versions in the store, and which bundle is active."""
