"""Fitting model versions from the store's labels, on request, on a schedule or after an upgrade."""
