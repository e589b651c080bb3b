"""Decomposition of gates, and their synthesis from native gates."""
