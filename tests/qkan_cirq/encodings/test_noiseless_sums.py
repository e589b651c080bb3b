import numpy as np
import pytest

from qkan_cirq import Network, Scheme, simulate
from qkan_cirq.readouts.base import ReadoutCircuit
from resource_estimator import load_device
from tests.helpers.networks import compute_reference_outputs

PAPER = [(n, d) for n in (2, 3, 4) for d in (2, 3, 4)] + [(4, 5)]
SCHEMES = [
    Scheme(strategy=strategy, readout=readout)
    for strategy in ("merged", "sequential", "parallel")
    for readout in ("hadamard", "overlap", "swap")
] + [Scheme(readout="offset")]


def assert_exact(shape, degree, scheme, device=None):
    network = Network.random(shape, degree, bound=0.5, seed=degree)
    data = np.random.default_rng(len(shape)).uniform(-1, 1, (3, shape[0]))
    result = simulate(network, data, scheme=scheme, device=device, shots=0)
    assert result.predictions == pytest.approx(compute_reference_outputs(network, data), abs=1e-9)
    assert not result.stderr.any()
    return result


def measure_sum(entries, **scheme):
    """At x = 1 every T_k is 1, so the merged vector is the coefficients themselves."""
    return simulate(Network([[[entries]]]), [[1]], scheme=Scheme(**scheme), shots=0).predictions


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.options)
def test_paper_configurations_are_exact(scheme):
    for n, degree in PAPER:
        result = assert_exact([n, n, 1], degree, scheme)
        per_row = {"merged": n + 1, "sequential": n * n + n, "parallel": 2}[scheme.strategy]
        assert result.executions == 3 * per_row


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.options)
def test_deep_uneven_networks_with_several_outputs(scheme):
    assert_exact([3, 5, 1, 2, 3], 2, scheme)
    assert_exact([1, 2, 2], 0, scheme)
    assert_exact([2, 2, 2], 3, scheme, "heavy-hex:80")


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.options)
def test_compact_preparation(scheme):
    compact = Scheme(strategy=scheme.strategy, readout=scheme.readout, prep="compact")
    assert_exact([2, 2, 1], 4, compact, "grid:8x8")


@pytest.mark.parametrize(
    ("scheme", "executions"),
    [
        (Scheme(group=2), 9 + 4),
        (Scheme(group=2, pack=4, readout="offset"), 3 + 1),
        (Scheme(group=1, pack=100, readout="overlap"), 1 + 1),
        (Scheme(group=99, pack=2), 2 + 1),
        (Scheme(strategy="sequential", pack=4), 4 + 2),
    ],
)
@pytest.mark.parametrize("device", [None, "line:40"])
def test_group_and_pack(scheme, executions, device):
    assert assert_exact([5, 3, 2], 2, scheme, device).executions == 3 * executions


@pytest.mark.parametrize("name", ["willow", "weber"])
def test_native_gates_of_real_devices(name):
    noiseless = load_device(name).with_noise(
        error_1q=0, error_2q=0, readout_error=(0, 0), t1_ns=np.inf, t2_ns=np.inf
    )
    for scheme in (Scheme(), Scheme(prep="compact"), Scheme(strategy="parallel", readout="swap")):
        assert_exact([2, 2, 1], 3, scheme, noiseless)


@pytest.mark.parametrize(
    "scheme",
    [{}, {"readout": "offset"}, {"strategy": "sequential"}, {"prep": "compact"}],
    ids=str,
)
@pytest.mark.parametrize(
    "entries",
    [[-1, -2, -3, -4], [0, 0, 3, 4], [0, 0, 0], [-2.5], [3e-200, 4e-200], [3e200, 4e200]],
)
def test_degenerate_vectors_are_exact(entries, scheme):
    expected = pytest.approx(sum(entries), rel=1e-9, abs=0)
    assert measure_sum(entries, **scheme).item() == expected


def test_measured_sign_does_not_use_exact_overlaps(monkeypatch):
    monkeypatch.delattr(ReadoutCircuit, "compute_exact_overlaps")
    for readout in ("hadamard", "offset"):
        assert measure_sum([1, -2, -3], readout=readout).item() == pytest.approx(-4)
