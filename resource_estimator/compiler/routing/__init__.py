"""Insertion of swaps."""
