"""Table 1 and Figure 1: qubits and executions as the paper counts them, and as they are built."""

from typing import NamedTuple, Self

import attrs
import numpy as np

from qkan_cirq import Network, Scheme, plan_layers, simulate
from qkan_cirq.estimation.paper_counts import compute_paper_counts
from qkan_cirq.experiments.paper import published
from qkan_cirq.experiments.paper.claims import format_count, format_range
from qkan_cirq.experiments.paper.protocol import Scope
from qkan_cirq.experiments.paper.sampling import MERGED_SCHEME, ORIGINAL_SCHEME
from qkan_cirq.experiments.plots import GREEN, create_figure, render_figure
from qkan_cirq.experiments.report import Analysis, Claim
from qkan_cirq.experiments.runner import Experiment
from qkan_cirq.experiments.tasks import Configuration, sample_regression_task
from qkan_cirq.scheme import Strategy
from resource_estimator import load_device
from resource_estimator.reporting.document import Figure, Table
from resource_estimator.reporting.plots import BLUE, ORANGE, format_log_axis

_PARALLEL_SCHEME = attrs.evolve(ORIGINAL_SCHEME, strategy="parallel")
_PAPER_SCHEMES = (_PARALLEL_SCHEME, ORIGINAL_SCHEME, MERGED_SCHEME)
_STYLES = {
    Strategy.PARALLEL: ("o", ORANGE, "parallel: all edges at once"),
    Strategy.SEQUENTIAL: ("s", BLUE, "sequential: a circuit per edge"),
    Strategy.MERGED: ("^", GREEN, "merged: a circuit per node"),
}


class _Cost(NamedTuple):
    """The widest circuit's qubits, and the executions and CNOTs of a forward pass."""

    qubits: int
    executions: int
    cnots: int

    @classmethod
    def from_scheme(cls, configuration: Configuration, scheme: Scheme) -> Self:
        plans = plan_layers(configuration.shape, configuration.degree, scheme, load_device())
        counts = [(plan.get_templates()[0].resources, plan.execution_count) for plan in plans]
        return cls(
            max(resources.qubits for resources, _ in counts),
            sum(executions for _, executions in counts),
            sum(resources.cnots * executions for resources, executions in counts),
        )


class _Row(NamedTuple):
    configuration: Configuration
    strategy: Strategy
    published: tuple[int, int]
    built: _Cost
    signed: _Cost


def build_experiment(scope: Scope) -> Experiment:
    return Experiment([], lambda _: _analyze_results(scope))


def _analyze_results(scope: Scope) -> Analysis:
    rows = []
    for c in scope.configurations:
        for scheme, expected in zip(_PAPER_SCHEMES, published.TABLE_1[c], strict=True):
            built = _Cost.from_scheme(c, scheme)
            signed = _Cost.from_scheme(c, attrs.evolve(scheme, readout="hadamard"))
            rows.append(_Row(c, scheme.strategy, expected, built, signed))
    table = Table(
        "Table 1: qubits, and executions and CNOTs per forward pass",
        [
            *("network", "strategy", "paper qubits", "paper executions", "qubits", "executions"),
            *("CNOTs", "qubits, measured sign", "CNOTs, measured sign"),
        ],
        [
            (str(c), strategy.value, *expected, *built, signed.qubits, signed.cnots)
            for c, strategy, expected, built, signed in rows
        ],
    )
    note = (
        "Table 1 counts the paper's circuits as built, all-to-all with Möttönen's preparation: "
        "SWAP tests for parallel and sequential, and the all-zero outcome for merged. These give "
        "no sign. The last two columns are for the Hadamard test, which measures it."
    )
    return Analysis(
        claims=[_check_equivalence(scope), *_check_resources(rows)],
        tables={"table-1": table},
        figures={"figure-01": _plot_trade_off(rows)},
        notes=[note],
    )


def _check_equivalence(scope: Scope) -> Claim:
    max_error = 0.0
    for c in scope.configurations:
        network, points = (
            Network.random(c.shape, c.degree, seed=0),
            sample_regression_task(c.width)[0],
        )
        outputs = [simulate(network, points, scheme=s, shots=0) for s in _PAPER_SCHEMES[1:]]
        max_error = max(max_error, np.abs(outputs[0].predictions - outputs[1].predictions).max())
    return Claim(
        statement="Merged and original circuits compute the same function.",
        published="exactly",
        ours=f"outputs differ by less than 1e{np.floor(np.log10(max_error + 1e-16)) + 1:.0f}",
        rule="gate-level simulations at infinite shots agree to 1e-6",
        holds=max_error < 1e-6,
    )


def _check_resources(rows: list[_Row]) -> list[Claim]:
    pairs = list(zip(rows[1::3], rows[2::3], strict=True))
    is_n_fold = [s.built.executions == m.built.executions * m.configuration.width for s, m in pairs]
    extra_qubits = [m.signed.qubits - s.signed.qubits for s, m in pairs]
    cnot_ratios = [m.signed.cnots / s.signed.cnots for s, m in pairs]
    matches_formula = [
        compute_paper_counts(c.shape, c.degree, s) == cost for c, s, cost, *_ in rows
    ]
    matches_circuits = [row.published == row.built[:2] for row in rows]
    return [
        Claim(
            statement="Merging cuts the executions n-fold.",
            published="n-fold",
            ours=f"n-fold in {format_count(is_n_fold)}",
            rule="true of every built network",
            holds=all(is_n_fold),
        ),
        Claim(
            statement="Merging costs only 1 or 2 more qubits.",
            published="1 to 2",
            ours=format_range(extra_qubits),
            rule="at most 2 more, with a measured sign on both sides",
            holds=max(extra_qubits) <= 2,
        ),
        Claim(
            statement="Merging leaves the total of gates about unchanged.",
            published="about 1",
            ours=f"{format_range(cnot_ratios)} times the CNOTs",
            rule="within a factor of 2 in every network, with a measured sign on both sides",
            holds=all(0.5 <= ratio <= 2 for ratio in cnot_ratios),
        ),
        Claim(
            statement="Table 1 gives the qubits and executions that its circuits need.",
            published=f"follows from its formulas in {format_count(matches_formula)} rows",
            ours=f"as built in {format_count(matches_circuits)} rows",
            rule="true of every row",
            holds=all(matches_circuits),
        ),
    ]


def _plot_trade_off(rows: list[_Row]) -> Figure:
    title = "Figure 1: qubits against executions, one point for each network and strategy"
    figure, panels = create_figure(title, 2, height=3.6, sharey=True)
    for panel, name in zip(panels, ("As the paper counts them", "As built"), strict=True):
        for row in rows:
            marker, color, label = _STYLES[row.strategy]
            point = row.published if panel is panels[0] else row.built[:2]
            panel.plot(*point, marker, color=color, label=label, alpha=0.7)
        panel.set(title=name, xlabel="qubits", xscale="log", xlim=(1.6, 150))
        format_log_axis(panel.xaxis)
    panels[0].set_ylabel("executions per forward pass")
    panels[0].locator_params(axis="y", integer=True)
    return render_figure(
        figure,
        "A SWAP test needs two registers and an ancilla, and each layer needs its own execution. "
        "The paper's count leaves out both.",
    )
