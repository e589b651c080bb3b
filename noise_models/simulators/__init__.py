"""Batch simulators for parameterized circuits with terminal measurements."""
