"""Exact rule search."""
