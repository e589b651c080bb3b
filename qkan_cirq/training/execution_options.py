"""How a run obtains its node sums. Exact training with no device does not import Cirq."""

import inspect
import re
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.execution.shot_allocation import DEFAULT_SHOTS, Shots, validate_shots
from qkan_cirq.model.sparsity import Masks
from qkan_cirq.scheme import Prep, Scheme
from qkan_cirq.training.checkpoint import hash_arrays
from qkan_cirq.training.config import Gradient, Settings
from qkan_cirq.training.parameters import Weights

if TYPE_CHECKING:
    from qkan_cirq.backends.base import Backend
    from qkan_cirq.training.executor import TrainingExecutor
    from resource_estimator.devices.device import Device
    from resource_estimator.devices.registry import DeviceSpec

_ENGINES = ("auto", "qsim", "exact")
_MIN_SAMPLED_DIFFERENCE_STEP = 0.01


class ExecutionOptions:
    """The validated execution arguments of `train`, with their defaults resolved.

    `stored_device` is the device's entry in the identity of the checkpoint that the run resumes.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        device: DeviceSpec,
        scheme: Scheme | None,
        shots: Shots | None,
        shots_per_row: int | None,
        engine: str,
        backend: Backend | None,
        mitigate: bool,
        is_version_1_run: bool = False,
        stored_device: str | None = None,
    ) -> None:
        # These are validated even if no circuit runs.
        if engine not in _ENGINES:
            raise InputError(f"`engine` must be one of {', '.join(_ENGINES)}, got {engine!r}.")
        if not isinstance(scheme, Scheme | None):
            raise InputError(f"`scheme` must be a Scheme or None, got {scheme!r:.80}.")
        self._shots = DEFAULT_SHOTS if shots is None and shots_per_row is None else shots
        self.is_sampled = shots_per_row is not None or any(
            validate_shots(DEFAULT_SHOTS if shots is None else shots, "shots", 0)
        )
        step = settings.get_difference_step(self.is_sampled)
        if self.is_sampled and step < _MIN_SAMPLED_DIFFERENCE_STEP and not settings.paper_protocol:
            raise InputError(
                f"`difference_step` must be at least {_MIN_SAMPLED_DIFFERENCE_STEP:g} with shots, "
                f"got {step:g}, which would measure only shot noise. Increase it or set `shots=0`."
            )
        is_shift = settings.gradient is Gradient.SHIFT
        if is_shift and scheme is not None and scheme.prep is not Prep.MOTTONEN:
            raise InputError(
                f"`gradient='shift'` requires `prep='mottonen'`, got `prep='{scheme.prep}'`: "
                "fitted angles are not smooth in the weights. The default gradient supports both."
            )
        self._engine, self._backend, self._has_device = engine, backend, device is not None
        self._scheme, self._mitigate, self._config = scheme or Scheme(), mitigate, None
        self._runs_circuits = self.is_sampled or is_shift or backend is not None
        if self._runs_circuits or self._has_device:
            from qkan_cirq.execution.config import ExecutionConfig
            from qkan_cirq.mitigation.pipeline import STAGES, VERSION_1_STAGE_NAMES, get_stages

            if self._has_device and stored_device:
                device = _select_calibration(device, stored_device)
            options: dict[str, Any] = {"shots": shots, "shots_per_row": shots_per_row}
            config = ExecutionConfig.from_options(
                device=device, scheme=scheme, mitigate=mitigate, **options
            )
            if is_version_1_run and mitigate:
                config = attrs.evolve(config, mitigation=get_stages(VERSION_1_STAGE_NAMES))
            if is_shift:
                # A device's default scheme may use compact preparation. With cyclic shifts, each
                # one's angles would need their own shifted circuits.
                stages = tuple(s for s in config.mitigation if s != STAGES["cyclic_shifts"])
                scheme = attrs.evolve(config.scheme, prep="mottonen")
                config = attrs.evolve(config, scheme=scheme, mitigation=stages)
            self._scheme, self._mitigate, self._config = config.scheme, config.mitigate, config
            self._runs_circuits |= not config.device.calibration.is_noiseless

    @property
    def is_classical(self) -> bool:
        """Whether the run has exact sums and no device."""
        return self._config is None

    def build_executor(
        self,
        weights: Weights,
        masks: Masks,
        row_count: int,
        entropy: int,
        backend: Backend | None = None,
    ) -> TrainingExecutor | None:
        """Returns `None` if circuits would only reproduce the exact sums.

        `backend` replaces that of the options.
        """
        if self._config is None or not self._runs_circuits:
            return None
        from qkan_cirq.training.executor import TrainingExecutor

        target = backend or self._backend or self._engine
        return TrainingExecutor(weights, masks, self._config, row_count, target, entropy)

    def build_identity(self) -> dict[str, object]:
        """These options' part of a checkpoint's identity. Keys and values are a stored format."""
        config, shots = self._config, self._shots
        identity = self._scheme.to_record() | {
            "device": None,
            "shots": None if shots is None else ",".join(map(str, np.atleast_1d(shots))),
            "engine": self._engine,
            "mitigate": self._mitigate,
        }
        if config is not None and self._has_device:
            identity["device"] = _describe_device(config.device)
        if config is not None and config.mitigation:
            from qkan_cirq.mitigation.pipeline import list_stage_names

            identity["mitigation"] = ",".join(list_stage_names(config.mitigation))
        if config is not None and config.shots_per_row is not None:
            identity["shots_per_row"] = config.shots_per_row
        if self._backend is not None:
            identity |= {"engine": "backend", "backend": _describe_backend(self._backend)}
        return identity


def _describe_device(device: Device) -> str:
    from resource_estimator.devices.stored_device import StoredDevice

    return f"{device.name} {hash_arrays(StoredDevice.from_device(device).model_dump_json())}"


def _select_calibration(spec: DeviceSpec, stored_device: str) -> Device:
    """Release 0.1 took the vendors' values literally, and its runs finish with those values."""
    from resource_estimator.devices.registry import load_device

    device = load_device(spec)
    uncorrected = device.without_corrections()
    return uncorrected if _describe_device(uncorrected) == stored_device else device


def _describe_backend(backend: Backend) -> str:
    """Its name, and the processor or noise model that a Cirq or Qiskit sampler exposes."""
    sampler = getattr(backend, "_sampler", None)
    # A simulator's name changes as it selects engines.
    parts = [
        type(backend).__name__
        if hasattr(backend, "simulate_group")
        else getattr(backend, "name", "")
    ]
    for attribute in "backend", "_backend", "processor", "noise":
        target = getattr(sampler, attribute, None)
        if (target := target() if inspect.ismethod(target) else target) is not None:
            name = getattr(target, "name", None) or getattr(target, "processor_id", None)
            parts.append(name or hash_arrays(re.sub(r" at 0x\w+", "", repr(target))))
            if getattr(getattr(target, "options", None), "noise_model", None) is not None:
                parts.append("noisy")
    return " ".join(dict.fromkeys(map(str, parts)))
