"""The attribution of a network's output error to shots and to each source of device noise."""

import math
from collections.abc import Collection

import attrs
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from noise_models.models.device_noise_model import NoiseSource
from noise_models.simulators.exact.engine import RegisterWidthError
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.inference import measure_outputs
from qkan_cirq.execution.predictions import Predictions
from qkan_cirq.execution.shot_allocation import Shots
from qkan_cirq.mitigation.readout import ReadoutCorrection
from qkan_cirq.model.forward import compute_rms
from qkan_cirq.model.network import Network
from qkan_cirq.scheme import Scheme
from resource_estimator.devices.registry import DeviceSpec


@attrs.frozen(kw_only=True)
class ErrorBudget:
    """RMS errors over rows and outputs, in the outputs' units.

    Each source of device noise is simulated alone, at infinite shots. Biases have signs, so
    `device` is not the sum of the five.

    Attributes:
        shots: From shot noise.
        one_qubit_gates: From the errors of one-qubit gates.
        two_qubit_gates: From the errors of two-qubit gates.
        relaxation: From T1 and T2.
        readout: From readout error.
        crosstalk: From static ZZ and the additional error of simultaneous gates.
        device: From all five sources together.
    """

    shots: float
    one_qubit_gates: float
    two_qubit_gates: float
    relaxation: float
    readout: float
    crosstalk: float
    device: float

    @property
    def total(self) -> float:
        """`shots` and `device`, added in quadrature."""
        return math.hypot(self.shots, self.device)


def error_budget(
    network: Network,
    data: ArrayLike,
    *,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    mitigate: bool = False,
) -> ErrorBudget:
    """Splits the error of `simulate` with the same arguments into its causes.

    Args:
        network: The model.
        data: `[row, feature]`.
        device: As for `simulate`.
        scheme: As for `simulate`.
        shots: As for `simulate`.
        shots_per_row: As for `simulate`.
        mitigate: As for `simulate`.

    Raises:
        InputError: If a register is too wide for the exact engine.
    """
    config = ExecutionConfig.from_options(
        device=device, scheme=scheme, shots=shots, shots_per_row=shots_per_row, mitigate=mitigate
    )

    def forecast_outputs(config: ExecutionConfig, sources: Collection[NoiseSource]) -> Predictions:
        if NoiseSource.READOUT not in sources:  # Correcting an absent error would introduce one.
            stages = tuple(s for s in config.mitigation if not isinstance(s, ReadoutCorrection))
            config = attrs.evolve(config, mitigation=stages)
        backend = SimulatorBackend("exact", sample=False, sources=sources)
        return measure_outputs(network, data, config, backend)

    def compute_bias(*sources: NoiseSource) -> float:
        infinite_shots = attrs.evolve(config, shots=(0,), shots_per_row=None)
        return forecast_outputs(infinite_shots, sources).rms_error

    try:
        all_sources = forecast_outputs(config, list(NoiseSource))
    except RegisterWidthError:
        raise InputError(
            "An error budget requires the exact engine, for which a register is too wide. "
            "Set a smaller `group`."
        ) from None
    has_crosstalk = config.device.calibration.has_crosstalk
    return ErrorBudget(
        shots=compute_rms(all_sources.stderr),
        one_qubit_gates=compute_bias(NoiseSource.ONE_QUBIT_GATES),
        two_qubit_gates=compute_bias(NoiseSource.TWO_QUBIT_GATES),
        relaxation=compute_bias(NoiseSource.RELAXATION),
        readout=compute_bias(NoiseSource.READOUT),
        crosstalk=compute_bias(NoiseSource.CROSSTALK) if has_crosstalk else 0.0,
        device=compute_bias(*NoiseSource),
    )
