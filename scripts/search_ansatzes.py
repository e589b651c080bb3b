"""Searches for the gate patterns in qkan_cirq/state_preparation/compact/catalog.py.

    python scripts/search_ansatzes.py --width 5 --gates 14 --shape line --seconds 20

For the structured entries, add `--length 24 --kinds random merged` or `--kinds hadamard`, and start
from a pattern that converges with one more gate.

Each generation mutates the best patterns, discards those with the smallest Jacobian volume, and
selects among the rest by successive halving. The best pattern is evaluated on holdout vectors.
"""

import argparse
import itertools
import time

import cirq
import numba
import numpy as np
from numpy.polynomial.chebyshev import chebvander

from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.compact.amplitudes import compute_state
from qkan_cirq.state_preparation.compact.ansatz import Ansatz
from qkan_cirq.state_preparation.compact.catalog import expand_pattern, get_real_entangler
from qkan_cirq.state_preparation.compact.kernel import kernel
from qkan_cirq.state_preparation.normalization import normalized
from resource_estimator.gates import TwoQubitGate

KINDS = ("random", "merged", "hadamard", "sequential")
OFFSPRING_COUNT, FINALIST_COUNT = 96, 16

type Pattern = tuple[str, ...]

_compute_state = kernel(compute_state)


def list_couplers(shape: str, width: int) -> list[str]:
    line = [(qubit, qubit + 1) for qubit in range(width - 1)]
    pairs = {
        "line": line,
        "tee": [(0, (width + 1) // 2), *line[1:]],
        "ring": [*line, (0, width - 1)],
        "full": list(itertools.combinations(range(width), 2)),
    }[shape]
    return [f"{first}{second}" for first, second in pairs]


def sample_vector(kind: str, width: int, length: int, rng: np.random.Generator) -> Floats:
    """Coefficients decay like trained ones, over up to four decades."""
    if kind == "random":
        return rng.normal(size=length)
    data_width = width if kind == "merged" else width - 1
    max_length = length - (2**width - 2**data_width)
    sizes = [
        (input_count, term_count)
        for term_count in range(2, 2**data_width + 1)
        for input_count in range(1, 2 if kind == "sequential" else 2**data_width)
        if 2**data_width / 2 < input_count * term_count <= max_length
        and (kind == "sequential" or term_count < 10)
    ]
    input_count, term_count = rng.choice(sizes)
    coefficients = rng.normal(size=(input_count, term_count))
    coefficients *= np.logspace(0, -rng.uniform(0, 4), term_count)
    basis = chebvander(rng.uniform(-1, 1, input_count), term_count - 1)
    merged = (coefficients * basis).ravel()
    if kind == "merged":
        return merged
    halves = (np.ones(2**data_width), merged) if kind == "hadamard" else (coefficients[0], basis[0])
    return np.concatenate([normalized(half, data_width)[0] for half in halves])


def compute_depth(ansatz: Ansatz) -> int:
    qubits = cirq.LineQubit.range(ansatz.width)
    return len(cirq.Circuit(cirq.CZ(qubits[a], qubits[b]) for a, b in ansatz.pairs))


def compute_log_volume(ansatz: Ansatz, angle_sets: Floats) -> float:
    """Sums the log-determinants of J J^T, a cheap proxy for the convergence rate."""
    size = 2**ansatz.width
    state, jacobian = np.empty(size), np.empty((size, ansatz.angle_count))
    total = 0.0
    for angles in angle_sets:
        _compute_state(ansatz.arrays, angles, state, jacobian)
        total += np.linalg.slogdet(jacobian @ jacobian.T + 1e-8 * np.eye(size))[1]
    return total


def measure_fit(ansatz: Ansatz, states: Floats) -> tuple[float, float]:
    """Returns the fraction of fits that fail, and the milliseconds per state."""
    start = time.process_time()
    failure_rate = 1 - ansatz.fit(states).converged.mean()
    return failure_rate, 1e3 * (time.process_time() - start) / len(states)


class PatternSearch:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.rng = np.random.default_rng(options.seed)
        self.couplers = list_couplers(options.shape, options.width)

    def build_ansatz(self, pattern: Pattern, start_count: int = 2) -> Ansatz:
        pairs = expand_pattern(" ".join(pattern), self.options.gates)
        entangler = get_real_entangler(self.options.entangler)
        return Ansatz(self.options.width, pairs, entangler, start_count)

    def sample_states(self, kinds: list[str], state_count: int) -> Floats:
        width, length = self.options.width, self.options.length or 2**self.options.width
        state_kinds = np.resize(kinds, state_count)
        vectors = (sample_vector(kind, width, length, self.rng) for kind in state_kinds)
        return np.array([normalized(vector, width)[0] for vector in vectors])

    def mutate_pattern(self, parents: list[Pattern]) -> Pattern:
        """Deletes or inserts up to two gates in a parent, or samples a new random pattern."""
        if not parents or self.rng.random() < 0.2:
            extra = self.rng.choice(self.couplers, self.rng.integers(self.options.width))
            return tuple(self.rng.permutation([*self.couplers, *extra]))[: self.options.gates]
        child = list(parents[self.rng.integers(len(parents))])
        if self.rng.random() < 0.2 and "|" not in child:
            child *= 2
        for _ in range(self.rng.integers(1, 3)):
            if len(child) > 2 and self.rng.random() < 0.7:
                del child[self.rng.integers(len(child))]
            if self.rng.random() < 0.7:
                child.insert(self.rng.integers(len(child) + 1), self.rng.choice(self.couplers))
        return tuple(child[: self.options.gates + child.count("|")])

    def run_generation(self, parents: list[Pattern]) -> list[Pattern]:
        state_count = max(256 >> self.options.width, 1)
        patterns = [self.mutate_pattern(parents) for _ in range(OFFSPRING_COUNT)]
        offspring = {self.build_ansatz(pattern): pattern for pattern in patterns}
        angle_count, max_depth = next(iter(offspring)).angle_count, self.options.max_depth
        angles = self.rng.uniform(-np.pi, np.pi, (2 * state_count, angle_count))
        eligible = [ansatz for ansatz in offspring if compute_depth(ansatz) <= max_depth]
        # The volume is uninformative for structured states: angles are fewer than amplitudes.
        if angle_count >= 2**self.options.width:
            eligible.sort(key=lambda ansatz: -compute_log_volume(ansatz, angles))
        ranked = dict.fromkeys([*parents, *(offspring[ansatz] for ansatz in eligible)])
        finalists = list(ranked)[:FINALIST_COUNT]
        scores = {pattern: np.zeros(2) for pattern in finalists}
        while len(finalists) > 2:
            states = self.sample_states(self.options.kinds, state_count)
            for pattern in finalists:
                metrics = measure_fit(self.build_ansatz(pattern), states)
                scores[pattern] += state_count * np.array(metrics)
            finalists.sort(key=lambda pattern: tuple(scores[pattern]))
            del finalists[len(finalists) // 2 + 1 :]
            state_count *= 2
        return finalists


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--width", type=int, required=True)
    parser.add_argument("--gates", type=int, required=True)
    parser.add_argument("--shape", choices=("line", "tee", "ring", "full"), default="line")
    parser.add_argument("--entangler", type=TwoQubitGate, default=TwoQubitGate.CZ)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--length", type=int, help="maximum number of nonzero leading entries")
    parser.add_argument("--max-depth", type=float, default=np.inf, help="in two-qubit layers")
    parser.add_argument("--start-from", help="a pattern to improve, such as '01 | 12 23'")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    numba.set_num_threads(1)

    search = PatternSearch(options)
    deadline = time.process_time() + options.seconds
    best = search.run_generation([tuple(options.start_from.split())] if options.start_from else [])
    while time.process_time() < deadline:
        best = search.run_generation(best)

    best_ansatz = search.build_ansatz(best[0], start_count=8)
    print(f"{' '.join(best[0])!r}: {options.gates} gates in {compute_depth(best_ansatz)} layers")
    for kind in options.kinds:
        states = search.sample_states([kind], 2**16 // 3**options.width + 1)
        failure_rate, milliseconds = measure_fit(best_ansatz, states)
        print(f"  {kind}: {1 - failure_rate:.1%} fitted, {milliseconds:.2f} ms each")


if __name__ == "__main__":
    main()
