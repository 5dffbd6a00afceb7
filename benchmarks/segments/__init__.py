"""Benchmarks of `opus.segments`."""
