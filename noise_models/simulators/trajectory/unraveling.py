"""Unraveling of a channel into a no-jump operator and the jumps that replace it."""

import functools

import attrs
import cirq
import numpy as np
from numpy.typing import NDArray

from noise_models.simulators.lowering import Channel

type Matrices = NDArray[np.complex128]

# Jumps invert the no-jump operator, which must be well conditioned in single precision.
_MIN_SINGULAR_VALUE = 0.5
# A jump with probability 1 would have an infinite rate. This is below qsim's precision.
_MIN_NO_JUMP_PROBABILITY = 1e-9


@attrs.frozen(eq=False)
class Unraveling:
    """A state-independent proposal distribution over Kraus operators, for rejection sampling.

    Operator K is proposed in proportion to its squared norm and applied as K/norm(K). Accepting a
    trajectory with probability equal to its final squared norm reproduces the channel exactly.

    Attributes:
        no_jump: The operator that is applied if no jump occurs. A unitary gate has no other.
        jumps: The corrections that convert `no_jump` to each other operator.
        rates: Poisson rate of each jump. The first arrival, if any, is applied.
        rejection_cost: Log of the mean proposals per accepted trajectory; 0 for unitary mixtures.
        confusion: P(bit after given bit before) `[after, before]`, if a measurement of this
            one-qubit channel is independent of coherences.
    """

    no_jump: Matrices
    jumps: Matrices
    rates: NDArray[np.float64]
    rejection_cost: float
    confusion: NDArray[np.float64] | None


@functools.lru_cache(maxsize=1 << 13)
def unravel_channel(channel: Channel) -> Unraveling:
    kraus = list(channel.kraus)
    operators = np.array(kraus, dtype=np.complex128)
    norms = np.linalg.norm(operators, ord=2, axis=(1, 2))
    if np.sum(norms**2) > 1 + 1e-9:
        # Orthogonal operators are often rejected less: phase damping becomes a phase flip.
        orthogonal = np.array(cirq.choi_to_kraus(cirq.kraus_to_choi(kraus), atol=1e-7))
        orthogonal_norms = np.linalg.norm(orthogonal, ord=2, axis=(1, 2))
        if np.sum(orthogonal_norms**2) < np.sum(norms**2):
            operators, norms = orthogonal, orthogonal_norms
    order = np.argsort(-norms, kind="stable")[: np.count_nonzero(norms)]
    operators, weights = operators[order] / norms[order, None, None], norms[order] ** 2
    probabilities = weights / weights.sum()
    if np.linalg.matrix_norm(operators[0], ord=-2) >= _MIN_SINGULAR_VALUE:
        no_jump, operators, probabilities = operators[0], operators[1:], probabilities[1:]
    else:
        no_jump = np.eye(operators.shape[-1], dtype=np.complex128)
    rate = -np.log1p(-min(probabilities.sum(), 1 - _MIN_NO_JUMP_PROBABILITY))
    return Unraveling(
        no_jump=no_jump,
        jumps=operators @ np.linalg.inv(no_jump),
        rates=rate * probabilities / probabilities.sum(),
        rejection_cost=float(np.log(weights.sum())),
        confusion=_compute_confusion(channel.kraus) if len(kraus[0]) == 2 else None,
    )


def _compute_confusion(operators: Matrices) -> NDArray[np.float64] | None:
    interference = np.sum(operators[:, :, 0].conj() * operators[:, :, 1], axis=0)
    return None if np.abs(interference).max() > 1e-12 else np.sum(np.abs(operators) ** 2, axis=0)
