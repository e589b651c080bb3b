import itertools

import numpy as np
import pytest

from noise_models.errors import InputError
from qkan_cirq import export_circuits, import_chebykan, load_model, save_model, simulate

ROWS = np.random.default_rng(0).normal(0, 2, (20, 2)) * np.geomspace(0.1, 100, 20)[:, None]


def build_state_dict(names, shape, degrees):
    rng = np.random.default_rng(0)
    return {
        f"{name}.cheby_coeffs": rng.normal(0, 0.4, (*widths, degree + 1)).astype(np.float32)
        for name, widths, degree in zip(names, itertools.pairwise(shape), degrees, strict=True)
    }


def run_chebykan(layers, values):
    for layer in layers:
        basis = np.cos(np.arccos(np.tanh(values))[..., None] * np.arange(layer.shape[2]))
        values = np.einsum("rik,ink->rn", basis, layer.astype(float))
    return values


def test_import_matches_after_saving_and_in_circuits(tmp_path):
    state_dict = build_state_dict(["chebykan1", "chebykan2", "head"], [2, 3, 2, 2], [4, 1, 2])
    expected = run_chebykan(state_dict.values(), ROWS)
    np.savez(tmp_path / "weights.npz", **state_dict, **{"head.arange": np.arange(3)})
    with np.load(tmp_path / "weights.npz") as arrays:
        save_model(import_chebykan(arrays), tmp_path / "model.json")
    network = load_model(tmp_path / "model.json")
    np.testing.assert_allclose(network.predict(ROWS), expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(
        simulate(network, ROWS[:2], shots=0).predictions, expected[:2], atol=1e-8
    )
    export_circuits(network, ROWS[:1], tmp_path / "export")
    assert list((tmp_path / "export").rglob("*.qasm"))


def test_numbered_layers_are_in_numeric_order():
    names = [*(f"layers.{index}" for index in range(12)), "output"]
    state_dict = build_state_dict(names, [2] * 14, [2] * 13)
    network = import_chebykan(dict(sorted(state_dict.items())))
    np.testing.assert_allclose(
        network.predict(ROWS), run_chebykan(state_dict.values(), ROWS), rtol=0, atol=1e-12
    )


def test_layers_parameter_sets_the_order():
    state_dict = build_state_dict(["b", "a"], [2, 3, 1], [2, 3])
    reordered = dict(sorted(state_dict.items()))
    with pytest.raises(InputError, match="'b' has 2 inputs, but 'a' before it has 1"):
        import_chebykan(reordered)
    network = import_chebykan(reordered, layers=["b", "a"])
    assert network.predict(ROWS) == pytest.approx(run_chebykan(state_dict.values(), ROWS))


def test_single_layer_has_no_prefix():
    layer = np.array([[[0.5, 2.0]], [[0.0, -1.0]]])
    assert import_chebykan({"cheby_coeffs": layer}).predict(ROWS) == pytest.approx(
        run_chebykan([layer], ROWS)
    )


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"ln1.weight": np.ones(3), "ln1.bias": np.zeros(3)}, r"'ln1.bias' \(LayerNorm"),
        ({"bn.weight": np.ones(3), "bn.running_mean": np.zeros(3)}, r"'bn.weight' \(BatchNorm"),
        ({"fc.weight": np.ones((3, 3))}, r"'fc.weight' \(Linear"),
        ({"a.base_scale": np.ones(3)}, "'a.base_scale'"),
        ({"a.arange": np.arange(1, 4)}, "'a.arange' must hold"),
        ({"a.cheby_coeffs": np.ones((2, 3))}, "'a.cheby_coeffs' must be indexed"),
        ({"a.cheby_coeffs": np.full((2, 3, 3), np.nan)}, "'a.cheby_coeffs'.* is nan"),
    ],
)
def test_unsupported_entry_is_refused_by_name(entries, message):
    with pytest.raises(InputError, match=message):
        import_chebykan(build_state_dict(["a"], [2, 3], [2]) | entries)
