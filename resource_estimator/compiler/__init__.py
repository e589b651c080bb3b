"""Compilation of Cirq circuits to placed, routed and scheduled native gates."""
