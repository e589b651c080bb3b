"""Closed-form state preparation by a cascade of multiplexed rotations."""
