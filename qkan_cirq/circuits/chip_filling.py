"""Chooses how many registers run side by side, from the device's calibration alone."""

import functools
from typing import NamedTuple

from qkan_cirq.circuits.circuit_template import build_templates
from qkan_cirq.readouts.base import ReadoutCircuit
from qkan_cirq.scheme import Prep
from resource_estimator.compiler.errors import DoesNotFitError
from resource_estimator.devices.device import Device

# Bounds the compilation time on very large lattices, and on the default device, which is unlimited.
MAX_QUBIT_COUNT = 192

_REDUCTION_FACTOR = 0.93
# Precision is proportional to the squared fidelity. The larger exponent also penalizes bias.
_FIDELITY_EXPONENT = 4


class ChipFilling(NamedTuple):
    """`score` is the equivalent number of noiseless registers."""

    score: float
    register_count: int


@functools.lru_cache(maxsize=64)
def fill_chip(readout: ReadoutCircuit, prep: Prep, device: Device) -> ChipFilling:
    """Starts from a full chip, and omits the worst qubits while that improves the score.

    Raises:
        DoesNotFitError: Not even one register fits.
    """
    count = max(1, min(len(device.indices), MAX_QUBIT_COUNT) // readout.width)
    best = ChipFilling(-1.0, 0)
    while count > max(best.score, 0):
        try:
            fidelity = build_templates(readout, prep, device, count)[0].resources.fidelity
            best = max(best, ChipFilling(count * fidelity ** (_FIDELITY_EXPONENT / count), count))
        except DoesNotFitError:
            if count == 1:
                raise
        if best.register_count > count:
            break
        count = int(count * _REDUCTION_FACTOR)
    return best
