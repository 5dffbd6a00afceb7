"""Held-out splits, groups of rows, tests and intervals."""
