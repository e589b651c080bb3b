"""Backends, which run circuit templates and return counts."""
