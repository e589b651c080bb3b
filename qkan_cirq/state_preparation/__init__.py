"""Circuits that prepare real amplitude states."""
