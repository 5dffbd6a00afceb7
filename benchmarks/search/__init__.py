"""The speed targets: `python -m benchmarks.search [SECTION ...]`."""
