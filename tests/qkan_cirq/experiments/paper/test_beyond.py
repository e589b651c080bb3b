import attrs
import pytest

from qkan_cirq.experiments.grid.definition import load_grid
from qkan_cirq.experiments.paper import beyond
from qkan_cirq.experiments.paper.protocol import FULL_SCOPE
from qkan_cirq.experiments.trial_log import TrialRecord


@pytest.mark.parametrize(("growth", "verdicts"), [(0.0, [True, False]), (0.5, [False, True])])
def test_verdicts_depend_on_outcomes(growth, verdicts):
    def get_record(trial):
        merged = trial.point.strategy == "merged"
        loss = trial.point.width**growth * (1 + 0.01 * (-1) ** trial.seed) if merged else 1.0
        outcome = {"loss": loss, "exact_loss": loss, "executions": 1, "shots": 1}
        return TrialRecord(key="", trial={}, outcome=outcome, cpu_seconds=0)

    analysis = beyond.build_experiment(FULL_SCOPE).analyze(get_record)
    assert [claim.holds for claim in analysis.claims] == verdicts
    factors = [row[1] for row in analysis.tables["beyond-trends"].rows]
    assert factors == pytest.approx([2**growth] * len(factors), rel=0.01)


def test_grid_measures_signs_and_pairs_every_point():
    grid = load_grid(beyond.GRID_FILE)
    assert not grid.has_classical_sign
    assert 2 * len(grid.pairs) == len(grid.points)
    assert all(attrs.evolve(a.scheme, strategy="sequential") == b.scheme for a, b in grid.pairs)
