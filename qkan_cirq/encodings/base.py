"""The interface of an encoding."""

import abc
import functools

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis
from qkan_cirq.readouts.base import ReadoutCircuit
from qkan_cirq.readouts.hadamard import HadamardTest
from qkan_cirq.readouts.inversion import InversionTest
from qkan_cirq.readouts.swap import SwapTest
from qkan_cirq.scheme import Readout
from qkan_cirq.state_preparation.normalization import normalized

READOUT_CIRCUITS: dict[Readout, type[HadamardTest | InversionTest | SwapTest]] = {
    Readout.HADAMARD: HadamardTest,
    Readout.OFFSET: InversionTest,
    Readout.OVERLAP: InversionTest,
    Readout.SWAP: SwapTest,
}


@attrs.frozen(kw_only=True, eq=False)
class Terms:
    """Summands of node sums, one for each register, ordered by row: `factor * <a|b> - offset`.

    Attributes:
        a: Unit vectors `[term, entry]`, or `None` for the uniform state.
        b: Unit vectors `[term, entry]`.
        factors: `[term]`. For the two classical-sign readouts, they include that sign.
        offsets: `[term]`.
    """

    a: Floats | None
    b: Floats
    factors: Floats
    offsets: Floats


@attrs.frozen(kw_only=True, eq=False)
class Encoding(abc.ABC):
    """Maps one layer's coefficients and inputs to terms.

    Attributes:
        has_classical_sign: Whether the readout takes each term's sign from its exact value.
    """

    fan_in: int
    node_count: int
    degree: int
    has_classical_sign: bool = False

    @property
    @abc.abstractmethod
    def readout(self) -> ReadoutCircuit:
        """The circuit that measures one term."""

    @property
    @abc.abstractmethod
    def node_indices(self) -> NDArray[np.intp]:
        """`[term]` for one row: the node to whose sum each term belongs."""

    @abc.abstractmethod
    def encode_basis(self, coefficients: Floats, basis: Floats) -> Terms:
        """Encodes coefficients `[node, input, k]` and polynomial values `[row, input, k]`."""

    @abc.abstractmethod
    def compute_noise_gradient(
        self, coefficients: Floats, basis: Floats, weights: Floats
    ) -> Floats:
        """The variance model: the gradient `[node, input, k]` of `sum(weights * log(stderr))`.

        `weights` and the node sums' standard errors under shot noise are `[row, node]`.
        """

    @functools.cached_property
    def term_count(self) -> int:
        """The number of terms for one row."""
        return len(self.node_indices)

    def compute_constants(self, coefficients: Floats) -> Floats:
        """Returns `[node]`, the input-independent part of each sum that no term encodes."""
        return np.zeros(len(coefficients))

    def terms(self, coefficients: Floats, inputs: Floats) -> Terms:
        """Encodes coefficients `[node, input, k]` and inputs `[row, input]` in [-1, 1]."""
        with np.errstate(over="ignore", invalid="ignore"):
            terms = self.encode_basis(coefficients, evaluate_chebyshev_basis(inputs, self.degree))
        if not np.isfinite(terms.factors).all():
            raise InputError("The norm of the coefficients overflows. Scale the coefficients down.")
        if not self.has_classical_sign:
            return terms
        signs = np.sign(self.readout.compute_exact_overlaps(terms.a, terms.b))
        return attrs.evolve(terms, factors=terms.factors * signs)

    def compute_term_variances(self, coefficients: Floats, inputs: Floats) -> Floats:
        """Returns `[row, term]`, the variance of each summand at one noiseless shot."""
        terms, readout = self.terms(coefficients, inputs), self.readout
        overlaps = readout.compute_exact_overlaps(terms.a, terms.b)
        with np.errstate(over="ignore", invalid="ignore"):
            variances = terms.factors**2 * readout.estimator.compute_ideal_variance(overlaps)
        return variances.reshape(len(inputs), self.term_count)

    def build_reference_vectors(
        self, count: int, rng: np.random.Generator
    ) -> tuple[Floats | None, Floats]:
        """Returns random `a` and `b` for calibration, over the typical range of overlaps."""
        readout, padding = self.readout, self.readout.offset_padding
        length = padding.length if padding else readout.length
        if padding:
            cosines = np.linspace(-0.6, 0.6, count)
        elif readout.estimator.is_squared:
            cosines = np.linspace(0.05, 0.9, count)
        else:
            cosines = np.linspace(-0.45, 0.45, count)
        shape = (count, length)
        axis, _ = normalized(np.ones(shape) if readout.is_uniform else rng.normal(size=shape))
        orthogonal, _ = normalized(rng.normal(size=shape))
        orthogonal -= axis * np.einsum("te,te->t", axis, orthogonal)[:, None]
        if length > 1:
            orthogonal *= (np.sqrt(1 - cosines**2) / np.linalg.norm(orthogonal, axis=1))[:, None]
        else:  # A single entry varies only in sign.
            cosines = np.resize([1.0, -1.0], count)
        b = (cosines[:, None] * axis + orthogonal)[:, :length]
        b = padding.add_offset(b)[0] if padding else b
        a = None if readout.is_uniform else normalized(axis, readout.data_width)[0]
        return a, normalized(b, readout.data_width)[0]


def compute_norm_gradient(coefficients: Floats, squares: Floats, weights: Floats) -> Floats:
    """`compute_noise_gradient` for a variance proportional to `sum(coefficients**2 * squares)`."""
    flat_squares = squares.reshape(len(squares), -1)
    squared_norms = flat_squares @ (coefficients**2).reshape(len(coefficients), -1).T
    scaled_weights = weights / np.where(squared_norms > 0, squared_norms, 1.0)
    return coefficients * (scaled_weights.T @ flat_squares).reshape(coefficients.shape)
