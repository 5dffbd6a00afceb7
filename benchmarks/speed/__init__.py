"""The speed targets: `python -m benchmarks.speed [SECTION ...]`."""
