"""Conversion of compiled circuits to OpenQASM, Qiskit circuits and flat Cirq circuits."""
