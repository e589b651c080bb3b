"""The engine interface: compile a parameterized circuit once, then run batches of values."""

import abc
import logging
from collections.abc import Sequence

import cirq
import numpy as np
import sympy
from numpy.random import Generator
from numpy.typing import NDArray

from noise_models.errors import InputError
from noise_models.parameter_table import FloatArray, IntArray, Symbols, validate_values
from noise_models.readout import MAX_OUTCOME_BITS
from noise_models.simulators.partitioning import MeasurementKeys, Register, partition_circuit

type Seed = int | Generator | None

_logger = logging.getLogger(__name__)


class RegisterProgram(abc.ABC):
    """One compiled register. Results are `[run, outcome]` over its measured qubits."""

    engine: str

    @abc.abstractmethod
    def probabilities(self, values: FloatArray) -> FloatArray:
        """Returns the infinite-shot distribution of each run."""

    def counts(self, values: FloatArray, shots: int, rng: Generator) -> IntArray:
        """Samples independent shots of each run, by default from `probabilities`."""
        return rng.multinomial(shots, self.probabilities(values))


class Program:
    """A compiled noisy circuit, as returned by `Engine.compile`.

    Methods take `values[run, symbol]`. A key's first qubit is its outcome's most significant bit.

    Args:
        registers: Each unconnected register, with its compiled program.
        keys: The qubits of each measurement key.
        symbol_count: The number of columns of `values`.

    Attributes:
        engine: "exact", "qsim", or "exact+qsim" if the registers use different engines.
    """

    def __init__(
        self,
        registers: Sequence[tuple[Register, RegisterProgram]],
        keys: MeasurementKeys,
        symbol_count: int,
    ) -> None:
        self._measured = [register.measured for register, _ in registers]
        self._programs = [program for _, program in registers]
        self._keys = keys
        self._symbol_count = symbol_count
        self.engine = "+".join(sorted({program.engine for program in self._programs}))
        index_of = {qubit: n for n, qubits in enumerate(self._measured) for qubit in qubits}
        self._register_indices = {key: sorted({index_of[q] for q in keys[key]}) for key in keys}

    def probabilities(self, values: FloatArray) -> dict[str, FloatArray]:
        """Returns the infinite-shot distribution `[run, outcome]` of each measurement key.

        Raises:
            InputError: `values` is invalid, or a register on qsim has gate noise.
        """
        self._validate_key_widths()
        values = validate_values(values, self._symbol_count)
        tables = [program.probabilities(values) for program in self._programs]
        return {key: self._compute_marginal(key, tables) for key in self._keys}

    def counts(self, values: FloatArray, shots: int, rng: Generator) -> dict[str, IntArray]:
        """Samples `shots` per run of `values` with `rng`; returns `[run, outcome]` by key."""
        self._validate_key_widths()
        tables = self._sample_registers(values, shots, rng)
        # A key that spans registers requires pairing their individual shots.
        spanning = {k: self._keys[k] for k in self._keys if len(self._register_indices[k]) > 1}
        counts = {k: self._compute_marginal(k, tables) for k in self._keys if k not in spanning}
        for key, qubits in spanning.items():
            counts[key] = np.zeros((len(values), 2 ** len(qubits)), dtype=np.int64)
        for run in range(len(values) if spanning else 0):
            for key, bits in self._expand_counts(spanning, tables, run, rng).items():
                outcomes = bits @ (1 << np.arange(bits.shape[1])[::-1])
                counts[key][run] = np.bincount(outcomes, minlength=counts[key].shape[1])
        return {key: counts[key] for key in self._keys}

    def sample_measurements(
        self, values: FloatArray, shots: int, rng: Generator
    ) -> list[dict[str, NDArray[np.int8]]]:
        """Samples `shots` per run of `values` with `rng`; returns bits `[shot, qubit]` by key."""
        tables = self._sample_registers(values, shots, rng)
        return [self._expand_counts(self._keys, tables, run, rng) for run in range(len(values))]

    def _validate_key_widths(self) -> None:
        for key, qubits in self._keys.items():
            if len(qubits) > MAX_OUTCOME_BITS:
                raise InputError(
                    f"Key {key!r} measures {len(qubits)} qubits; the limit for an outcome table is "
                    f"{MAX_OUTCOME_BITS}. Use one key per register, or call sample_measurements."
                )

    def _sample_registers(self, values: FloatArray, shots: int, rng: Generator) -> list[IntArray]:
        if shots < 0:
            raise InputError(f"`shots` must be >= 0, got {shots}.")
        values = validate_values(values, self._symbol_count)
        return [program.counts(values, shots, rng) for program in self._programs]

    def _compute_marginal(self, key: str, tables: Sequence[NDArray]) -> NDArray:
        """Returns the product of the registers' marginals, in the bit order of `key`."""
        qubits, indices = self._keys[key], self._register_indices[key]
        if self._measured[indices[0]] == qubits:
            return tables[indices[0]]
        axis_of = {qubit: axis for axis, qubit in enumerate(qubits, start=1)}
        product = np.ones((), dtype=np.int64)
        for index in indices:
            table, measured = tables[index], self._measured[index]
            others = tuple(axis for axis, q in enumerate(measured, start=1) if q not in axis_of)
            marginal = table.reshape(len(table), *[2] * len(measured)).sum(axis=others)
            # A register lists its qubits in the order of their keys, so nothing is transposed.
            product = product * marginal.reshape(len(table), *(1 + (q in measured) for q in qubits))
        return product.reshape(len(product), 2 ** len(qubits))

    def _expand_counts(
        self, keys: MeasurementKeys, tables: Sequence[IntArray], run: int, rng: Generator
    ) -> dict[str, NDArray[np.int8]]:
        bits = {}
        for index in sorted({index for key in keys for index in self._register_indices[key]}):
            observed = np.flatnonzero(tables[index][run])
            outcomes = rng.permutation(np.repeat(observed, tables[index][run, observed]))
            for shift, qubit in enumerate(reversed(self._measured[index])):
                bits[qubit] = (outcomes >> shift & 1).astype(np.int8)
        return {key: np.column_stack([bits[q] for q in qubits]) for key, qubits in keys.items()}


class Engine(cirq.Sampler):
    """Base class for simulators of circuits with only terminal measurements.

    Args:
        noise: A `cirq.NoiseModel`, or anything that Cirq's simulators accept as one.
        seed: Seed for the shots of `run` and `run_sweep`.
    """

    name: str

    def __init__(self, noise: cirq.NOISE_MODEL_LIKE = None, seed: Seed = None) -> None:
        self.noise = cirq.NoiseModel.from_noise_model_like(noise)
        self._rng = np.random.default_rng(seed)

    @abc.abstractmethod
    def compile_register(self, register: Register, symbols: Symbols) -> RegisterProgram:
        """Compiles a `register` that includes its noise, for values in the order of `symbols`."""

    def compile(self, circuit: cirq.AbstractCircuit, symbols: Symbols) -> Program:
        """Adds the engine's noise to `circuit` and precomputes all that is independent of values.

        Args:
            circuit: Gates, channels and terminal measurements with distinct keys.
            symbols: The circuit's symbols, in the column order of the program's `values`.

        Raises:
            InputError: An operation is unsupported, a symbol is missing or a register is too wide.
        """
        registers, keys = partition_circuit(circuit, self.noise)
        compiled = [(register, self.compile_register(register, symbols)) for register in registers]
        program = Program(compiled, keys, len(symbols))
        _logger.debug("Compiled %d registers for engine %s", len(registers), program.engine)
        return program

    def run_sweep(
        self, program: cirq.AbstractCircuit, params: cirq.Sweepable, repetitions: int = 1
    ) -> Sequence[cirq.Result]:
        """Returns one result with `repetitions` shots of `program` per resolver in `params`."""
        resolvers = list(cirq.to_resolvers(params))
        symbols = sorted(cirq.parameter_symbols(program), key=str)
        rows = [[_resolve_symbol(resolver, s) for s in symbols] for resolver in resolvers]
        values = np.reshape(rows, (len(resolvers), len(symbols)))
        samples = self.compile(program, symbols).sample_measurements(values, repetitions, self._rng)
        pairs = zip(resolvers, samples, strict=True)
        return [cirq.ResultDict(params=resolver, measurements=bits) for resolver, bits in pairs]


def _resolve_symbol(resolver: cirq.ParamResolver, symbol: sympy.Symbol) -> float:
    try:
        return float(resolver.value_of(symbol))
    except TypeError:
        raise InputError(f"The symbol {symbol} has no real value. Add it to `params`.") from None
