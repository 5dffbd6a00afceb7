"""Structures as text and drawings."""
