"""The bias with and without mitigation, and the error against qiskit-mitigation at equal shots."""

import itertools

import attrs
import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeFez
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_mitigation import TREX, GateFolding

import qkan_cirq
from benchmarks.harness import print_table
from benchmarks.trained_models import train_model
from qkan_cirq import Network, QiskitBackend, Scheme
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.inference import measure_outputs
from qkan_cirq.execution.planning import plan_network
from qkan_cirq.execution.requests import build_layer_request
from qkan_cirq.mitigation.pipeline import (
    VERSION_1_STAGE_NAMES,
    get_stages,
    list_stage_names,
    select_mitigation,
)
from qkan_cirq.model.forward import MeasuredValues, compute_rms
from resource_estimator import Device, DoesNotFitError, load_device
from resource_estimator.devices.registry import list_devices
from resource_estimator.interop.native_circuit import build_native_circuit
from resource_estimator.interop.qiskit_converter import convert_to_qiskit

DEVICE_NAMES = ["willow", "weber", "rainbow", "ibm_fez", "ibm_boston", "ibm_sherbrooke"]
SCHEMES = {
    "merged, hadamard": Scheme(),
    "merged, hadamard, compact": Scheme(prep="compact"),
    "merged, offset": Scheme(readout="offset"),
    "merged, overlap": Scheme(readout="overlap"),
    "merged, swap, group 1": Scheme(readout="swap", group=1),
    "sequential, hadamard": Scheme(strategy="sequential"),
    "sequential, overlap": Scheme(strategy="sequential", readout="overlap"),
    "sequential, swap": Scheme(strategy="sequential", readout="swap"),
    "parallel, hadamard": Scheme(strategy="parallel"),
}
MIN_FIDELITY = 0.1
PAIRED = ["readout_correction", "paired_response"]

NOISE_FACTORS = (1, 3, 5)
RANDOMIZATION_COUNT = 4
PEER_ROW_COUNT = 30


def measure_bias(network: Network, data, config: ExecutionConfig, stage_names=None) -> float:
    """Returns the infinite-shot RMS error, by default with the stages of `config`."""
    config = attrs.evolve(config, shots=(0,), shots_per_row=None)
    if stage_names is not None:
        config = attrs.evolve(config, mitigation=get_stages(stage_names))
    return measure_outputs(network, data, config, SimulatorBackend("exact")).rms_error


def measure_bias_ratios(device: Device, has_version_1: bool = False) -> dict[str, list[float]]:
    """Returns, by scheme, a register's fidelity and the unmitigated over the mitigated bias."""
    network, ratios = Network.random([2, 4], 3, seed=0), {}
    data = np.random.default_rng(0).uniform(-1, 1, (10, 2))
    for label, scheme in SCHEMES.items():
        config = ExecutionConfig.from_options(device=device, scheme=scheme, mitigate=True)
        try:
            unmitigated = measure_bias(network, data, config, [])
        except DoesNotFitError:
            continue
        template = (
            plan_network(network, attrs.evolve(config, mitigation=())).layers[0].get_templates()[0]
        )
        ratios[label] = [template.resources.fidelity ** (1 / template.register_count)] + [
            unmitigated / measure_bias(network, data, config, names)
            for names in [None, VERSION_1_STAGE_NAMES][: 1 + has_version_1]
        ]
    return ratios


def show_bias_ratios() -> None:
    by_device = {name: measure_bias_ratios(load_device(name), True) for name in DEVICE_NAMES}
    rows = [
        {"Circuits": label}
        | {
            name: "{1:.1f} ({2:.1f})".format(*each[label]) if label in each else "too wide"
            for name, each in by_device.items()
        }
        for label in SCHEMES
    ]
    print_table("Unmitigated over mitigated bias (in parentheses, with the stages of 0.1)", rows)


def show_all_devices() -> None:
    results = [
        (label, entry.name, *values)
        for entry in list_devices()
        if entry.device
        for label, values in measure_bias_ratios(entry.device).items()
    ]
    rows = []
    for label in SCHEMES:
        cases = [case for case in results if case[0] == label]
        ratios = np.array([case[3] for case in cases])
        has_signal = np.array([case[2] >= MIN_FIDELITY for case in cases])
        misses = [case for case in cases if case[3] < (2 if case[2] >= MIN_FIDELITY else 1)]
        rows.append(
            {
                "Circuits": label,
                "Devices": len(cases),
                "Median": np.median(ratios),
                "Bias raised": int(np.sum(ratios < 1)),
                "Not halved": int(np.sum(has_signal & (ratios < 2))),
                "Misses": ", ".join(f"{case[1]} {case[3]:.1f}" for case in misses),
            }
        )
    print_table("Unmitigated over mitigated bias, on all built-in devices", rows)


def measure_default_scheme(device_name: str) -> dict[str, object]:
    network, data = train_model("synthetic")
    config, deviation = (
        ExecutionConfig.from_options(device=device_name),
        network.predict(data).std(),
    )
    row: dict[str, object] = {"Device": device_name}
    all_stages = list_stage_names(select_mitigation(config.scheme, config.device, mitigate=True))
    for label, names in {
        "no mitigation": [],
        "calibrated": PAIRED,
        "all stages": all_stages,
    }.items():
        row[f"Bias, {label}"] = measure_bias(network, data[:30], config, names) / deviation
    for label, names in {"calibrated": PAIRED, "all stages": all_stages}.items():
        options = attrs.evolve(config, mitigation=get_stages(names))
        result = measure_outputs(network, data, options, SimulatorBackend("exact", seed=0))
        row[f"Error, {label}"] = result.rms_error / deviation
    return row


def build_aer_device(qubit_count: int) -> tuple[Device, NoiseModel]:
    """Returns Fez's qubits for one merged state, renumbered from 0, and Aer's model of them."""
    source = FakeFez().target
    device = load_device(source)
    (layer,) = qkan_cirq.plan_layers([2 ** (qubit_count - 3), 1], 3, Scheme(), device)
    qubits = build_native_circuit(layer.get_templates()[0]).qubits
    properties = [source.qubit_properties[qubit] for qubit in qubits]
    target = Target(num_qubits=len(qubits), qubit_properties=properties)
    for name in "cz", "rz", "sx", "x", "measure":
        entries = {
            tuple(map(qubits.index, key)): value
            for key, value in source[name].items()
            if set(key) <= set(qubits)
        }
        target.add_instruction(source.operation_from_name(name), entries)
    noise = NoiseModel(["cz", "rz", "sx", "x"])
    for name, key, error in basic_device_gate_errors(target=target):
        noise.add_quantum_error(error, name, key)
    for key, error in basic_device_readout_errors(target=target):
        noise.add_readout_error(error, key)
    return load_device(target), noise


def measure_peer_errors(network, data, config, noise, total_shots: int) -> dict[str, float]:
    """Runs the same compiled circuits, without this project's stages, through the peer."""
    plan = plan_network(network, attrs.evolve(config, mitigation=()))
    (group,), spec = build_layer_request(plan, 0, network.coefficients[0], data)
    native = build_native_circuit(group.template)
    circuit: QuantumCircuit = convert_to_qiskit(native).remove_final_measurements(inplace=False)
    # Z on the ancilla times the projector on zero data bits, which has the overlap as its mean.
    ancilla, *data_qubits = (native.measured_qubits[bit] for bit in native.bits[0])
    terms = [
        ("Z" * (size + 1), [ancilla, *subset], 0.5 ** len(data_qubits))
        for size in range(len(data_qubits) + 1)
        for subset in itertools.combinations(data_qubits, size)
    ]
    observable = SparsePauliOp.from_sparse_list(terms, circuit.num_qubits)
    backend, errors = AerSimulator(method="density_matrix", noise_model=noise), {}
    for factors, extrapolators in (
        ((1,), ["fallback"]),
        (NOISE_FACTORS, ["linear", "exponential"]),
    ):
        # A tenth of the shots calibrates the readout.
        circuit_count = len(group.angles) * len(factors) * RANDOMIZATION_COUNT
        calibration_count = circuit_count // 9
        task, trex = GateFolding(), TREX()
        program = task.prepare(
            circuit,
            [observable],
            native.compute_inputs(group.angles),
            shots_per_randomization=round(total_shots / (circuit_count + calibration_count)),
            num_randomizations=RANDOMIZATION_COUNT,
            trex=trex,
            noise_factors=factors,
        )
        program = trex.prepare(calibration_count, program)
        program._semantic_role = None  # The runtime's local executor reads this attribute.
        results = run_quantum_program(backend, program, SimulatorOptions())
        for name in extrapolators:
            overlaps = task.postprocess(
                results, extrapolator=[name, "linear"][: len(factors)]
            ).data.evs
            overlaps = np.reshape(overlaps, spec.factors.shape)
            sums = spec.compute_sums(MeasuredValues(overlaps, 0 * overlaps)).value
            errors[name] = compute_rms(sums - network.predict(data))
    return errors


def compare_with_peer(input_count: int, scheme: Scheme, shots: int) -> dict[str, object]:
    device, noise = build_aer_device(input_count.bit_length() + 2)
    network = Network.random([input_count, 1], 3, seed=0)
    data = np.random.default_rng(0).uniform(-1, 1, (PEER_ROW_COUNT, input_count))
    options = {"device": device, "scheme": scheme, "shots_per_row": shots, "mitigate": True}
    simulator = {"backend_options": {"method": "density_matrix", "noise_model": noise}}
    result = qkan_cirq.run(network, data, QiskitBackend(SamplerV2(options=simulator)), **options)
    config = ExecutionConfig.from_options(**options)
    errors = measure_peer_errors(network, data, config, noise, result.total_shots)
    return {
        "Circuits": f"{scheme.strategy}, {input_count} inputs",
        "Total shots": f"{result.total_shots:,}",
        "`--mitigate`": result.rms_error,
        "TREX": errors["fallback"],
        "TREX, linear ZNE": errors["linear"],
        "TREX, exponential ZNE": errors["exponential"],
        "Over the peer's best": result.rms_error / min(errors.values()),
    }


def show_peer() -> None:
    rows = [compare_with_peer(4, Scheme(), shots) for shots in (1000, 30_000)]
    print_table("RMS error against qiskit-mitigation, on Aer's model of Fez", rows)


def main() -> None:
    show_bias_ratios()
    show_all_devices()
    print_table("The default scheme", list(map(measure_default_scheme, DEVICE_NAMES)))
    show_peer()


if __name__ == "__main__":
    main()
