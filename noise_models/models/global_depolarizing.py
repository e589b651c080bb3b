"""The paper's noise: one depolarizing channel on a whole register, independent of its gates."""

import attrs
import cirq
import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError


@attrs.frozen
class WholeRegisterDepolarizing:
    """The channel `rho -> (1 - p) rho + p I / D`, applied once to a register of dimension D.

    Attributes:
        p: Probability, in [0, 1], of replacing the state with the maximally mixed state. It is
            neither a gate infidelity nor the argument of `cirq.depolarize`.
    """

    p: float = attrs.field()

    @p.validator
    def _validate_probability(self, _: object, p: float) -> None:
        if not 0 <= p <= 1:
            raise InputError(f"`p` must be a probability between 0 and 1, got {p!r}.")

    def on(self, *qubits: cirq.Qid) -> cirq.Operation:
        """Returns the channel as an operation on `qubits`, for Cirq's simulators."""
        return _GlobalDepolarizingChannel(self.p, len(qubits)).on(*qubits)

    def mix(self, probabilities: ArrayLike) -> NDArray[np.float64]:
        """Maps noiseless `probabilities[..., outcome]` to noisy ones of the same shape.

        The result is exact for any subset of the register's qubits and any position of the channel
        in the circuit, provided that no later gate acts outside the register.
        """
        noiseless = np.asarray(probabilities, dtype=np.float64)
        return (1 - self.p) * noiseless + self.p / noiseless.shape[-1]


@attrs.frozen
class _GlobalDepolarizingChannel(cirq.Gate):
    p: float
    qubit_count: int

    def _num_qubits_(self) -> int:
        return self.qubit_count

    def _has_mixture_(self) -> bool:
        return True

    def _mixture_(self) -> tuple[tuple[float, np.ndarray], ...]:
        pauli_error = self.p * (1 - 4.0**-self.qubit_count)
        return tuple(cirq.mixture(cirq.depolarize(pauli_error, self.qubit_count)))

    def _apply_channel_(self, args: cirq.ApplyChannelArgs) -> np.ndarray:
        """Uses a partial trace instead of a sum over 4**qubit_count Pauli operators."""
        axes, dimension = [*args.left_axes, *args.right_axes], 2**self.qubit_count
        rho = np.moveaxis(args.target_tensor, axes, range(len(axes)))
        partial_trace = np.trace(rho.reshape(dimension, dimension, -1))
        mixed = np.multiply.outer(np.eye(dimension) / dimension, partial_trace).reshape(rho.shape)
        rho[...] = (1 - self.p) * rho + self.p * mixed
        return args.target_tensor

    def _circuit_diagram_info_(self, args: cirq.CircuitDiagramInfoArgs) -> list[str]:
        return [f"WholeRegister({self.p:g})"] * self.qubit_count
