"""The merged Hadamard test as a user of Qiskit and qclib would build it, with every fair aid.

qclib prepares each state, and Qiskit transpiles it for a line at level 3. Lines fill the chip by
the rule and the placement that `balanced` uses, and run under the same noise model. The `T_0`
coefficients are classical, spare registers hold copies, shots are split optimally between layers,
and readout error is corrected. Only the allocation of slots by weight is absent.
"""

import collections
import functools
import itertools
import math

import cirq
import numpy as np
import qiskit
import sympy
from qclib.state_preparation import LowRankInitialize

from noise_models import DeviceNoiseModel, ExactEngine
from qkan_cirq import Network, RegisterCounts, normalized
from qkan_cirq.circuits.chip_filling import fill_chip
from qkan_cirq.execution.sensitivity_profile import SensitivityProfile
from qkan_cirq.execution.shot_allocation import allocate_shots
from qkan_cirq.experiments.paper.encodings import (
    Measurement,
    compute_relative_error,
    estimate_device_seconds,
)
from qkan_cirq.mitigation.paired_response import PairedResponseCorrection
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis
from qkan_cirq.model.forward import MeasuredValues, list_layer_inputs, run_forward_pass
from qkan_cirq.readouts.decoder import Decoder
from qkan_cirq.readouts.hadamard import LinearHadamardTest
from qkan_cirq.scheme import Prep
from resource_estimator import Device, compile_for
from resource_estimator.costs.cost_model import CircuitLoad

CALIBRATION_FRACTION = 0.09  # Of the total; about that of `balanced` on 100 rows.
REFERENCE_PAIR_COUNT = 16
CIRQ_GATES = {"sx": cirq.X**0.5, "x": cirq.X, "cz": cirq.CZ}


class QclibPeer:
    """Measures networks with registers of `data_width` data qubits and an ancilla."""

    def __init__(self, device: Device, data_width: int) -> None:
        self.device, self.width, self.slot_count = device, data_width + 1, 1 << data_width
        self.readout = LinearHadamardTest(
            data_width=data_width, length=self.slot_count, is_uniform=True
        )
        self.register_count = fill_chip(self.readout, Prep.MOTTONEN, device).register_count
        self.pass_manager = qiskit.generate_preset_pass_manager(
            3,
            coupling_map=qiskit.transpiler.CouplingMap.from_line(self.width),
            basis_gates=["rz", *CIRQ_GATES],
            seed_transpiler=0,
        )
        self.lines = self.place_lines()
        self.transpile_state = functools.cache(self.transpile_state)
        self.compile_structure = functools.cache(self.compile_structure)

    def place_lines(self) -> list[list[cirq.Qid]]:
        qubits = cirq.LineQubit.range(self.width * self.register_count)
        lines = list(itertools.batched(qubits, self.width, strict=True))
        layer = [
            [cirq.H.on_each(a, b), cirq.CZ(a, b)]
            for line in lines
            for a, b in itertools.pairwise(line)
        ]
        circuit = cirq.Circuit([layer] * (self.width - 1), cirq.measure_each(*qubits))
        placement = compile_for(self.device, circuit).placement
        return [[placement[qubit] for qubit in line] for line in lines]

    def transpile_state(self, vector: tuple[float, ...]) -> tuple[tuple, list[float]]:
        """Returns the gates and final layout, and the `rz` angle before each gate's qubits."""
        (state,) = self.readout.build_states(None, np.array([vector]))[0]
        circuit = qiskit.QuantumCircuit(self.width)
        circuit.append(LowRankInitialize(state), range(self.width))
        circuit.h(range(self.width))
        circuit.measure_all()
        try:
            transpiled = self.pass_manager.run(circuit)
        except qiskit.QiskitError:  # Its two-qubit decomposition fails on a few matrices.
            perturbed = vector + 1e-6 * np.random.default_rng(0).normal(size=len(vector))
            return self.transpile_state(tuple(normalized(perturbed)[0]))
        gates, angles, phases = [], [], np.zeros(self.width)
        for instruction in transpiled.data:
            indices = [transpiled.find_bit(qubit).index for qubit in instruction.qubits]
            if instruction.name == "rz":
                phases[indices] += float(instruction.params[0])
            elif instruction.name == "cz":  # Commutes with the pending phases.
                gates.append(("cz", *sorted(indices)))
            elif instruction.name in CIRQ_GATES:
                gates.append((instruction.name, *indices))
                angles.append(phases[indices[0]])
                phases[indices] = 0
        return (tuple(gates), tuple(transpiled.layout.final_index_layout()[::-1])), angles

    def compile_structure(self, gates: tuple, layout: tuple[int, ...]):
        """Returns the program, resources and decoder of a chip that is filled with copies."""
        symbols = sympy.symbols(f"a:{sum(name != 'cz' for name, *_ in gates)}")
        operations, measured = [], [[line[index] for index in layout] for line in self.lines]
        for line in self.lines:
            unused_symbols = iter(symbols)
            for name, *indices in gates:
                qubits = [line[index] for index in indices]
                operations += [] if name == "cz" else [cirq.rz(next(unused_symbols))(*qubits)]
                operations.append(CIRQ_GATES[name](*qubits))
        measurements = (cirq.measure(qubits, key=f"m{n}") for n, qubits in enumerate(measured))
        circuit = cirq.Circuit(operations, cirq.Moment(measurements))
        compiled, calibration = (
            compile_for(self.device, circuit, keep_qubits=True),
            self.device.calibration,
        )
        errors = [[calibration.qubit(q).readout_error for q in qubits] for qubits in measured]
        decoder = Decoder(
            estimator=self.readout.estimator,
            measured_width=self.width,
            readout_errors=np.array(errors),
        )
        program = ExactEngine(DeviceNoiseModel(calibration)).compile(compiled.circuit, symbols)
        return program, compiled.resources, decoder

    def measure_overlaps(self, vectors: np.ndarray, shots: int, rng: np.random.Generator):
        """Returns readout-corrected overlaps `[register, vector]`, and the last `Resources`."""
        runs_by_structure = collections.defaultdict(dict)
        for index, vector in enumerate(vectors.tolist()):
            structure, angles = self.transpile_state(tuple(vector))
            runs_by_structure[structure][index] = angles
        overlaps = np.empty((2, self.register_count, len(vectors)))
        for structure, runs in runs_by_structure.items():
            program, resources, decoder = self.compile_structure(*structure)
            tables = program.counts(np.array(list(runs.values())), shots, rng)
            counts = np.array([tables[f"m{n}"] for n in range(self.register_count)])
            results = RegisterCounts(counts, np.full(len(runs), shots))
            overlaps[:, :, list(runs)] = decoder.estimate_signal(results)
        return MeasuredValues(*overlaps), resources

    def encode_products(self, coefficients: np.ndarray, inputs: np.ndarray):
        """Returns unit vectors `[row, vector, slot]`, and their factors `[row, vector]`."""
        basis = evaluate_chebyshev_basis(inputs, coefficients.shape[2] - 1)
        products = (coefficients * basis[:, None])[..., 1:].reshape(len(inputs), -1)
        product_count = products.shape[1] // len(coefficients)
        group_count = math.ceil(product_count / self.slot_count)
        padded = np.zeros((len(inputs), len(coefficients), self.slot_count * group_count))
        padded[..., :product_count] = products.reshape(len(inputs), len(coefficients), -1)
        vectors = padded.reshape(len(inputs), len(coefficients), self.slot_count, group_count).mT
        states, norms = normalized(vectors.reshape(len(inputs), -1, self.slot_count))
        return states, norms * math.sqrt(self.slot_count)

    def allocate_layer_shots(self, network: Network, total: int) -> list[np.ndarray]:
        profile = SensitivityProfile(network.coefficients, network.scale)
        uniform = np.random.default_rng(0).uniform(-1, 1, (128, network.shape[0]))
        variances, execution_counts = [], []
        for index, inputs in enumerate(list_layer_inputs(network.coefficients, uniform)):
            _, factors = self.encode_products(network.coefficients[index], inputs)
            execution_counts.append(math.ceil(factors.shape[1] / self.register_count))
            by_node = np.mean(factors**2, axis=0).reshape(network.shape[index + 1], -1).sum(axis=1)
            copy_count = execution_counts[-1] * self.register_count / factors.shape[1]
            variances.append(by_node @ profile.summarize_layer(index)[1] / copy_count)
        return allocate_shots(total, variances, execution_counts, 1)

    def measure_at_budget(
        self, network: Network, data: np.ndarray, shot_budget: int, calibrate: bool
    ) -> Measurement:
        """With `calibrate`, it also corrects each register's gain and bias as `balanced` does."""
        rng, workloads, response = np.random.default_rng(0), [], None
        calibration_shots = int(calibrate * CALIBRATION_FRACTION * shot_budget)
        if calibrate:
            references, _ = normalized(
                rng.normal(
                    0.6, self.slot_count**-0.5 + 0.1, (REFERENCE_PAIR_COUNT, self.slot_count)
                )
            )
            references = np.vstack([references, -references])
            shots = calibration_shots * len(data) // len(references)
            signal, resources = self.measure_overlaps(references, shots, rng)
            ideal = references.sum(axis=1) / math.sqrt(self.slot_count)
            response = PairedResponseCorrection().fit_response(ideal, signal)
            workloads.append([CircuitLoad(resources, np.full(len(references), shots))])
        layer_shots = self.allocate_layer_shots(network, shot_budget - calibration_shots)

        def measure_layer(index: int, coefficients: np.ndarray, inputs: np.ndarray):
            states, factors = self.encode_products(coefficients, inputs)
            shots = np.full(len(layer_shots[index]) * len(inputs), layer_shots[index].min())
            overlaps, resources = self.measure_overlaps(np.vstack(states), int(shots[0]), rng)
            workloads.append([CircuitLoad(resources, shots)])
            overlaps = response.correct_signal(overlaps) if response else overlaps
            # Every vector is simulated on every register; only its assigned ones are read.
            positions = np.arange(len(layer_shots[index]) * self.register_count)
            is_assigned = np.zeros((self.register_count, factors.shape[1]), dtype=bool)
            is_assigned[positions % self.register_count, positions % factors.shape[1]] = True
            by_row = overlaps.value.reshape(self.register_count, *factors.shape)
            terms = factors * by_row.mean(axis=0, where=is_assigned[:, None])
            sums = terms.reshape(len(inputs), len(coefficients), -1).sum(axis=2)
            return MeasuredValues(sums + coefficients[..., 0].sum(axis=1), np.zeros_like(sums))

        inputs = network.preprocess_data(data)
        sums = run_forward_pass(network.coefficients, inputs, measure_layer)[-1].value
        return Measurement(
            error=compute_relative_error(network.scale_outputs(sums), network.predict(data)),
            shots=sum(load.shots.sum() for (load,) in workloads) / len(data),
            seconds=estimate_device_seconds(self.device, workloads) / len(data),
        )
