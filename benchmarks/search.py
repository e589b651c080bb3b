"""The advice of `estimate` against an exhaustive sweep, and against sampled simulation.

`python -m benchmarks.search SEED COUNT` draws other pairs of a model and a device.
"""

import itertools
import math
import sys
from collections.abc import Iterator

import attrs
import numpy as np

import qkan_cirq
from benchmarks.harness import measure_call, print_table
from benchmarks.trained_models import format_network
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.estimation.candidates import Advice
from qkan_cirq.estimation.goal import Goal
from qkan_cirq.estimation.problem import Problem
from qkan_cirq.estimation.shot_allocation import get_min_shots
from resource_estimator import Device, load_device
from resource_estimator.devices.service import Service

SEED = 20270107
PAIR_COUNT = 10
SIMULATED_ROW_COUNT = 1600
# A sweep of a larger chip takes minutes.
DEVICES = [
    "rainbow",
    "braket",
    "braket",
    *(f"ibm_{name}" for name in ("auckland", "cairo", "guadalupe", "kolkata", "lagos", "montreal")),
    *(f"ibm_{name}" for name in ("nairobi", "peekskill", "singapore", "toronto")),
]


def draw_device(name: str, rng: np.random.Generator) -> Device:
    """The name "braket" draws a noisy lattice with a fee per task and a price per shot."""
    if name != "braket":
        return load_device(name)
    error = rng.uniform(0.003, 0.015)
    device = load_device(f"grid:{rng.integers(3, 5)}x{rng.integers(3, 6)}")
    service = Service.from_provider("braket", usd_per_shot=rng.uniform(4e-4, 2e-3), max_shots=20000)
    device = device.with_noise(error_2q=error, readout_error=(error, 3 * error))
    return attrs.evolve(device, name=f"{device.name}, Braket fees", service=service)


def draw_model(
    is_classifier: bool, rng: np.random.Generator
) -> tuple[qkan_cirq.Network, np.ndarray]:
    """Trains on a random smooth function, and returns holdout rows."""
    input_count, row_count = rng.integers(2, 5), rng.choice([50, 100, 200])
    data = rng.uniform(-1, 1, (300 + row_count, input_count))
    values = np.sin(data @ rng.normal(size=(input_count, 3)) + rng.normal(size=3))
    architecture = qkan_cirq.Architecture(
        hidden=int(rng.integers(2, 5)),
        degree=int(rng.integers(2, 6)),
        task="classify" if is_classifier else "regress",
    )
    targets = (values - values.mean(axis=0)).argmax(axis=1) if is_classifier else values.sum(axis=1)
    training = qkan_cirq.train(architecture, data[:300], targets[:300], shots=0, seed=0)
    return training.network, data[300:]


def list_families(network: qkan_cirq.Network) -> Iterator[tuple[qkan_cirq.Scheme, bool]]:
    """Yields every scheme that measures the sign, without its pack, and whether to mitigate."""
    groups = range(1, max(network.shape[:-1]) + 1)
    bases = [{"strategy": "balanced"}, {"strategy": "sequential"}] + [
        {"strategy": "merged", "readout": readout, "group": group}
        for readout, group in itertools.product(("hadamard", "offset"), groups)
    ]
    for base, prep, mitigate in itertools.product(bases, ("mottonen", "compact"), (False, True)):
        yield qkan_cirq.Scheme(**base, prep=prep), mitigate


def compute_objective(advice: Advice, goal: Goal) -> float:
    """Returns the error within a budget, or the cost of a target; infinite if it is not met."""
    if not advice.is_goal_met:
        return math.inf
    return advice.error.total if goal.has_budget else goal.compute_expense(advice.cost)


def sweep_exhaustively(problem: Problem, advice: Advice) -> tuple[float, int]:
    """Returns the objective of `advice` over the best one, and the number of forecasts.

    The best scheme also gets a grid of shots. If none meets the goal, losses are compared.

    A pack of the paper's strategies is skipped only if it cannot win: `pack` registers divide the
    cost of one by at most `pack`, and do not have less bias than the one on the best qubits.
    """
    goal, objectives, best = problem.goal, {}, math.inf
    for scheme, mitigate in list_families(problem.sample.network):
        single = 0.0
        for pack in range(1, len(problem.cost_model.device.indices) // 3 + 1):
            if single / (math.sqrt(pack) if goal.has_budget else pack) >= best:
                continue
            candidate = problem.get_candidate(attrs.evolve(scheme, pack=pack), mitigate)
            if candidate is None or candidate.advice is None:
                break
            objectives[candidate] = compute_objective(candidate.advice, goal)
            best = min(best, objectives[candidate])
            if scheme.strategy.fills_chip:
                continue
            if pack == 1:
                is_biased = goal.has_budget and candidate.forecast.bias > best
                single = math.inf if is_biased else objectives[candidate]
            if all(layer.execution_count <= 1 for layer in candidate.plan.layers):
                break
    if best == math.inf:
        min_loss = min(goal.compute_loss(each.advice.error) for each in objectives)
        return goal.compute_loss(advice.error) / min_loss, len(objectives)
    factors = 2 ** np.linspace(-1, 1, 15)
    candidate = min(objectives, key=objectives.get)
    means = [each.mean() for each in candidate.advice.plan.shots]
    for scales in itertools.product(factors, repeat=len(means)):
        floor = get_min_shots(candidate.plan.config)
        shots = tuple(max(floor, round(each)) for each in np.multiply(means, scales))
        expense = goal.compute_expense(candidate.compute_cost(candidate.expand_shots(shots)))
        if 0.9 < expense <= 1 if goal.has_budget else 0.7 * best < expense < best:
            outcome = candidate.evaluate_shots(candidate.expand_shots(shots))
            other = Advice(candidate=candidate, goal=goal, shots=shots, outcome=outcome)
            best = min(best, compute_objective(other, goal))
    return compute_objective(advice, goal) / best, len(objectives)


def benchmark_pair(index: int, name: str, rng: np.random.Generator) -> dict[str, object]:
    question = ("precision", "budget", "agreement")[index % 3]
    device, (network, data) = draw_device(name, rng), draw_model(question == "agreement", rng)
    goal = {"precision": rng.uniform(0.02, 0.1) * network.predict(data).std()}
    if question == "agreement":
        goal = {"agreement": rng.choice([0.95, 0.97, 0.99])}
    elif question == "budget":
        cost = qkan_cirq.estimate(network, data, device=device, **goal).advice.cost
        goal = {"max_cost": round(cost.usd)} if cost.usd else {"max_time": round(cost.seconds)}
    seconds, result = measure_call(qkan_cirq.estimate, network, data, device=device, **goal)
    advice = result.advice
    ratio, scheme_count = sweep_exhaustively(result.comparisons[0].problem, advice)
    backend = SimulatorBackend(seed=0)  # It keeps its compiled circuits between runs.
    runs = [
        qkan_cirq.run(network, data, backend, **advice.arguments)
        for _ in range(SIMULATED_ROW_COUNT // len(data))
    ]
    error = math.sqrt(np.mean([run.rms_error**2 for run in runs]))
    agreement = "-"
    if advice.agreement is not None:
        simulated = np.mean([np.equal(run.classes, network.classes(run.ideal)) for run in runs])
        agreement = f"{advice.agreement:.3f}, {simulated:.3f}"
    ((parameter, value),) = goal.items()
    options = advice.options.replace("--readout hadamard ", "").replace("--prep mottonen ", "")
    return {
        "model": f"{format_network(network)}, {len(data)} rows",
        "device": device.name,
        "goal": f"{parameter} {value:.3g}" + ("" if advice.is_goal_met else ", infeasible"),
        "advice": f"`{options.removeprefix('--strategy ')}`",
        "CPU s": seconds,
        "forecasts in the sweep": scheme_count,
        "advice / best of the sweep": ratio,
        "simulated / stated error": error / advice.error.total,
        "stated, simulated agreement": agreement,
    }


def main(seed: int = SEED, pair_count: int = PAIR_COUNT) -> None:
    rng = np.random.default_rng(seed)
    names = rng.choice(DEVICES, pair_count, replace=False)
    rows = (benchmark_pair(index, str(name), rng) for index, name in enumerate(names))
    print_table("Advice against an exhaustive sweep and a simulation", rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
