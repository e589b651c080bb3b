import numpy as np
import pytest

import qkan_cirq
from tests.helpers.estimation import MERGED, NOISY_DEVICE, estimate_records


def test_group_and_pack_apply_only_to_strategies_that_accept_them():
    def list_schemes(**options):
        return [c.scheme for c in qkan_cirq.estimate(shape=[3, 1], degree=1, **options).rows]

    options = {(s.strategy, s.group, s.pack) for s in list_schemes(group=2, pack=3)}
    expected = {("merged", 2, 3), ("sequential", None, 3), ("parallel", None, None)}
    assert options == expected
    assert {scheme.strategy for scheme in list_schemes(readout="offset")} == {"merged"}


def test_compact_is_compared_only_if_it_changes_the_circuit():
    options = {"shape": [100, 1], "degree": 3, "strategy": "merged", "readout": "hadamard"}
    assert [record["prep"] for record in estimate_records(**options)] == ["mottonen"]
    requested = qkan_cirq.estimate(**options, prep="compact")
    assert "fitted up to" in qkan_cirq.estimate_report(requested, details=True)


@pytest.mark.parametrize("shots", [{"shots": 500}, {"shots_per_row": 2000}])
def test_candidates_are_compared_at_equal_total_shots(shots):
    candidates = qkan_cirq.estimate(shape=[3, 3, 1], degree=2, prep="mottonen", **shots).rows
    assert [c.at_equal_shots.forward_pass.shots for c in candidates] == pytest.approx([2000] * 7)


def test_equal_total_includes_calibration():
    result = qkan_cirq.estimate(shape=[3, 3, 1], degree=2, prep="mottonen", mitigate=True, rows=8)
    # 4 executions for each of 8 rows, and 32 calibration circuits, at 1000 shots.
    expected = (8 * 4 + 32) * 1000
    totals = [candidate.at_equal_shots.compute_total_cost(8).shots for candidate in result.rows]
    # Shots are rounded down to equal parts for the twirls.
    assert totals == pytest.approx([expected] * 7, rel=0.02)


def test_shots_per_row_excludes_only_schemes_with_more_executions():
    result = qkan_cirq.estimate(shape=[3, 3, 1], degree=2, prep="mottonen", shots_per_row=10)
    assert {c.scheme.strategy for c in result.rows if not c.fits} == {"sequential"}
    assert {c.at_shots.forward_pass.shots for c in result.rows if c.fits} == {result.equal_shots}
    assert result.equal_shots == 10


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("weights", [np.zeros((1, 2, 3)), np.full((1, 1, 1), -0.5)])
def test_constant_network_meets_precision(weights):
    result = qkan_cirq.estimate(qkan_cirq.Network([weights]), precision=0.1, mitigate=True)
    assert result.recommended.at_advised_shots.error.total < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": qkan_cirq.Network([np.full((1, 2, 3), 1e200)])}, "overflows"),
        ({"network": "model.json"}, "`network` must be a Network, got str"),
        ({"shape": [2, 1], "degree": 1, "precision": "0.1"}, "`precision`"),
        ({"shape": [2, 1], "degree": 1, "rows": 2.5}, "`rows`"),
        ({"shape": [2, 1], "degree": 1, "shots": 5, "shots_per_row": 5}, "mutually exclusive"),
    ],
)
def test_invalid_argument_raises_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        qkan_cirq.estimate(**options)


def test_report_notes_filled_gaps():
    network = qkan_cirq.Network([np.ones((1, 2, 2))], fill_values={1: 0.5})
    result = qkan_cirq.estimate(network, [[0.1, np.nan], [0.2, 0.3]], **MERGED)
    assert "gaps filled" in qkan_cirq.estimate_report(result)


def test_agreement_is_forecast_for_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    network = qkan_cirq.Network([rng.normal(size=(2, 2, 4))], labels=["a", "b"])
    data, options = rng.uniform(-1, 1, (60, 2)), MERGED | {"prep": "compact", "mitigate": False}
    advice = qkan_cirq.estimate(network, data, device=NOISY_DEVICE, agreement=0.9, **options).advice
    run = qkan_cirq.simulate(network, data, **advice.arguments | {"shots": 0})
    assert advice.error.bias == pytest.approx(run.rms_error, rel=1e-4)


def test_too_wide_layer_compiles_no_other_layer(monkeypatch):
    monkeypatch.delattr("qkan_cirq.circuits.layer_plan.build_templates")
    result = qkan_cirq.estimate(
        shape=[1, 8, 1], degree=3, device="line:4", readout="offset", group=8
    )
    assert [candidate.fits for candidate in result.rows] == [False]


def test_first_screen_does_not_compile_a_wide_reference():
    options = {"strategy": "balanced", "prep": "mottonen", "pack": 1, "mitigate": False}
    result = qkan_cirq.estimate(shape=[300, 1], degree=3, device=NOISY_DEVICE, **options)
    reference = result.main_comparison.references[0]
    assert (reference.qubits, reference.templates) == (12, [])


def test_repr_is_short():
    result = qkan_cirq.estimate(shape=[4, 4, 1], degree=3, prep="mottonen")
    assert result.recommended.options in repr(result)
    assert len(repr(result)) < 300
    assert len(repr(result.rows)) < 1000
