"""The mitigation stages of each scheme."""

import math
import statistics
from collections.abc import Iterable

from qkan_cirq.mitigation.base import MitigationStage
from qkan_cirq.mitigation.error_suppression import CyclicShifts, DynamicalDecoupling, PauliTwirling
from qkan_cirq.mitigation.linear_response import LinearResponseCorrection
from qkan_cirq.mitigation.paired_response import PairedResponseCorrection
from qkan_cirq.mitigation.permutation_averaging import PermutationAveraging
from qkan_cirq.mitigation.readout import LinearEstimation, ReadoutCorrection
from qkan_cirq.scheme import Scheme, Strategy
from resource_estimator.devices.device import Device

type Mitigation = tuple[MitigationStage, ...]

# Manifests and checkpoints store these names, so a name must keep its meaning.
STAGES: dict[str, MitigationStage] = {
    "pauli_twirling": PauliTwirling(),
    "pauli_twirling_32": PauliTwirling(32),
    "cyclic_shifts": CyclicShifts(),
    "dynamical_decoupling": DynamicalDecoupling(),
    "permutation_averaging": PermutationAveraging(),
    "linear_estimation": LinearEstimation(),
    "readout_correction": ReadoutCorrection(),
    "linear_response": LinearResponseCorrection(),
    "paired_response": PairedResponseCorrection(),
}
# What `mitigate` means in a file of release 0.1, which names no stages.
VERSION_1_STAGE_NAMES = ("permutation_averaging", "readout_correction", "linear_response")

# Shot noise falls with the qubit count, so the bias from static ZZ matters on large chips only.
_MIN_SQUARED_ZZ_PHASE_SUM = 1.0


def select_mitigation(scheme: Scheme, device: Device, mitigate: bool) -> Mitigation:
    """Returns the stages in order of application. At most one has calibration circuits."""
    # The second order of a coherent error only averages out, so a large one needs more twirls.
    has_strong_zz = _has_strong_zz(device)
    twirling = STAGES["pauli_twirling_32" if has_strong_zz else "pauli_twirling"]
    suppression = twirling, CyclicShifts(), DynamicalDecoupling()
    if not scheme.strategy.fills_chip:
        stages = *suppression, LinearEstimation(), ReadoutCorrection(), LinearResponseCorrection()
        return stages if mitigate else ()
    if not mitigate and device.calibration.is_noiseless:
        return ()
    correction = ReadoutCorrection(), PairedResponseCorrection()
    if scheme.strategy is Strategy.BALANCED and (mitigate or has_strong_zz):
        return *suppression, *correction
    return correction


def _has_strong_zz(device: Device) -> bool:
    """Tests the median phase in radians that accumulates during one two-qubit gate."""
    couplers = device.calibration.couplers.values() or [device.calibration.default_coupler]
    phase = math.tau * 1e-9 * statistics.median(abs(c.zz_hz) * c.gate_ns for c in couplers)
    return phase**2 * len(device.indices) > _MIN_SQUARED_ZZ_PHASE_SUM


def get_stages(names: Iterable[str]) -> Mitigation:
    return tuple(STAGES[name] for name in names)


def list_stage_names(mitigation: Mitigation) -> list[str]:
    names = {stage: name for name, stage in STAGES.items()}
    return [names[stage] for stage in mitigation]
