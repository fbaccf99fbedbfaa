"""Opening the store, and transactions on it."""
