"""One row's circuits as Cirq objects."""

from collections.abc import Sequence
from typing import Any

import attrs
import cirq
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CircuitGroup, count_register_outcomes
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.decoding import decode_layer_counts
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.execution.requests import LayerRequest, build_layer_request
from qkan_cirq.model.forward import list_layer_inputs
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.readouts.decoder import RegisterCounts
from qkan_cirq.scheme import Scheme
from resource_estimator.devices.registry import DeviceSpec


@attrs.frozen(eq=False)
class LayerCircuits(Sequence[cirq.Circuit]):
    """The `cirq.Circuit`s of one layer, one for each execution. Register `i` has the key `m{i}`."""

    _circuits: list[cirq.Circuit] = attrs.field(repr=lambda circuits: f"<{len(circuits)}>")
    _request: LayerRequest = attrs.field(repr=False)

    def __getitem__(self, index: Any) -> Any:
        return self._circuits[index]

    def __len__(self) -> int:
        return len(self._circuits)

    def decode_results(self, results: Sequence[cirq.Result]) -> tuple[Floats, Floats]:
        """Estimates the layer's node sums, without mitigation.

        Args:
            results: A sampler's result for each circuit, in order, with any repetitions.

        Returns:
            The sums `[node]` and their standard errors `[node]`. `tanh` maps a hidden layer's
            sums to the next inputs, and `network.scale_outputs` the last layer's to the outputs.

        Raises:
            InputError: If `results` do not match the circuits.
        """
        if len(results) != len(self) or not all(isinstance(r, cirq.Result) for r in results):
            raise InputError(
                f"`results` must have one cirq.Result for each of the {len(self)} circuits, "
                f"got {results!r:.80}."
            )
        remaining = iter(results)
        counts = [
            _count_outcomes(group, [next(remaining) for _ in group.shots])
            for group in self._request.batch
        ]
        sums = decode_layer_counts(self._request.spec, counts, {}).sums
        return sums.value[0], np.sqrt(sums.variance[0])


def build_circuits(
    network: Network,
    row: ArrayLike,
    *,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    compiled: bool | None = None,
) -> list[LayerCircuits]:
    """Builds each layer's `cirq.Circuit`s for one row, with bound angles and measurements.

    Nothing is measured here, so the circuits of later layers encode the exact hidden values of
    the classical forward pass. There are no calibration circuits or twirls. `run` with a
    `CirqBackend` feeds measured values forward, and mitigates.

    Args:
        network: The model.
        row: `[feature]` in the user's units, or a table of one row.
        device: A name, a file or a `Device`; by default all-to-all and noiseless.
        scheme: As for `simulate`.
        compiled: True gives native gates on the device's qubits, in scheduled moments. False gives
            logical gates on `cirq.LineQubit`s. By default true if `device` is set.

    Returns:
        For each layer a sequence of circuits, which also decodes their results.

    Raises:
        InputError: If an argument is invalid, or the circuits do not fit the device.
    """
    inputs = preprocess_row(validate_network(network), row)
    config = ExecutionConfig.from_options(device=device, scheme=scheme)
    plan = plan_network(network, attrs.evolve(config, mitigation=()))
    is_compiled = device is not None if compiled is None else compiled
    layers = []
    for request in list_exact_requests(plan, network.coefficients, inputs):
        circuits = [
            group.template.bind(angles) if is_compiled else group.template.bind_logical(angles)
            for group in request.batch
            for angles in group.angles
        ]
        layers.append(LayerCircuits(circuits, request))
    return layers


def preprocess_row(network: Network, row: ArrayLike) -> Floats:
    """Returns the inputs `[1, input]`."""
    inputs = network.preprocess_data(row)
    if len(inputs) != 1:
        raise InputError(f"`row` must be one row of data, got {len(inputs)} rows.")
    return inputs


def list_exact_requests(
    plan: NetworkPlan, coefficients: Sequence[Floats], inputs: Floats
) -> list[LayerRequest]:
    """Returns each layer's request, from exact hidden values."""
    layers = zip(coefficients, list_layer_inputs(coefficients, inputs), strict=True)
    return [build_layer_request(plan, index, *layer) for index, layer in enumerate(layers)]


def _count_outcomes(group: CircuitGroup, results: Sequence[cirq.Result]) -> RegisterCounts:
    keys, width = group.template.keys, group.template.readout.measured_width
    for result in results:
        shapes = {key: bits.shape for key, bits in result.measurements.items()}
        if not result.repetitions or any(shapes.get(key, ())[1:] != (width,) for key in keys):
            raise InputError(
                f"`results` must have repetitions of {width} bits for each of the keys "
                f"{keys!r:.60}, got the shapes {shapes!r:.80}."
            )
    bits = np.vstack([np.hstack([result.measurements[key] for key in keys]) for result in results])
    circuit_indices = np.arange(len(results)).repeat([result.repetitions for result in results])
    register_bits = np.arange(bits.shape[1]).reshape(len(keys), width).tolist()
    return count_register_outcomes(bits.astype(np.uint8), None, circuit_indices, register_bits)
