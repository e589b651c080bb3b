"""Assignment of wires to physical qubits."""
