"""Benchmarks of `opus.changes`."""
