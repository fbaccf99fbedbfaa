"""Shared code for tests and benchmarks: servers, browsers, simulated listeners and synthetic stores."""
