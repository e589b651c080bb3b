"""Small networks, data and a NumPy oracle."""

import numpy as np
from numpy.polynomial.chebyshev import chebval

from qkan_cirq import Network

SMALL_NETWORK = Network.random([2, 2, 1], 3, bound=0.4, seed=5)


def compute_reference_outputs(network, data):
    values = np.transpose(data)
    for layer in network.coefficients:
        sums = np.array([sum(map(chebval, values, node, strict=True)) for node in layer])
        values = np.tanh(sums)
    return sums.T


def sample_rows(count, width=2, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, width))
