"""Option values that the command line imports without loading Cirq."""

from resource_estimator.choice import Choice


class Dialect(Choice):
    """The language of exported programs."""

    QASM2 = "qasm2"
    QASM3 = "qasm3"
    BRAKET = "braket"
    PENNYLANE = "pennylane"
    CIRQ = "cirq"  # Cirq's JSON, always parameterized.


class Framework(Choice):
    """The source of counts, which determines their bit order."""

    QISKIT = "qiskit"
    CIRQ = "cirq"
    BRAKET = "braket"
    PENNYLANE = "pennylane"
    PYTKET = "pytket"


class ProviderName(Choice):
    """A service that runs jobs. `local` simulates them."""

    LOCAL = "local"
    IBM = "ibm"
    BRAKET = "braket"
    GOOGLE = "google"
