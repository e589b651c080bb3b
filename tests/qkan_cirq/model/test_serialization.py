import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.chebyshev import chebval

import qkan_cirq
from qkan_cirq import Network
from qkan_cirq.model.preprocessing import FeatureTransform, Projection

MINIMAL_MODEL = {
    "format": "qkan-cirq-model",
    "version": 1,
    "coefficients": [[[[0.1, 0.5, -0.2], [0.0, 0.3, 0.4]]]],
}


def test_minimal_model_file_uses_defaults(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(MINIMAL_MODEL), encoding="utf-8-sig")
    network = qkan_cirq.load_model(path)
    assert network.features == ("x1", "x2")
    expected = chebval(0.3, [0.1, 0.5, -0.2]) + chebval(-0.8, [0, 0.3, 0.4])
    assert network.predict([[0.3, -0.8]]).item() == pytest.approx(expected)


def test_save_and_load_round_trip(tmp_path):
    rng = np.random.default_rng(0)
    network = Network(
        Network.random([2, 3, 2], 3, seed=rng).coefficients,
        scale=[0.1, 7],
        shift=[1e-300, 3],
        input_range=[[-3, 1], [0, 5]],
        features=["größe", "<b>", "a\nb"],
        transforms={2: FeatureTransform(-1, 2, 0.5, 0.1)},
        projection=Projection(rng.normal(size=3), rng.normal(size=(2, 3))),
        labels=["=1+1", "b"],
    )
    qkan_cirq.save_model(network, tmp_path / "model.json")
    loaded = qkan_cirq.load_model(tmp_path / "model.json")
    data = rng.normal(size=(5, 3))
    assert np.array_equal(loaded.predict(data), network.predict(data))
    assert (loaded.features, loaded.labels) == (network.features, network.labels)


def test_failed_save_preserves_existing_file(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("earlier")

    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        qkan_cirq.save_model(Network.random([2, 1], 1), path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("model.json", "earlier")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other", "extra": 1}, "format"),
        ({"version": 3, "new_key": 1}, r"version.*found 3"),
        ({"scales": [2]}, "scales"),
        ({"coefficients": []}, "no layer"),
        ({"coefficients": [[[[1, 2], [3]]]]}, "differ in length"),
        ({"coefficients": [[[[1, "2"]]]]}, r"coefficients\[0\]\[0\]\[0\]\[1\]"),
        ({"coefficients": [[[[1, float("nan")]]]]}, r"\[0\]\[0\]\[0\]\[1\] is nan"),
        ({"coefficients": [[[[1]]], [[[1], [2]]]]}, "previous layer has 1"),
        ({"coefficients": [[[[1]]], [[[1, 2]]]]}, "degree"),
        ({"scale": [1, 2]}, r"scale must be indexed \[output\]"),
        ({"input_range": [[1, -1], [0, 1]]}, "low <= high"),
        ({"features": ["a", "a"]}, "duplicate name 'a'"),
        ({"labels": ["a"]}, "labels must have 2"),
        ({"transforms": {"0": {"low": 0, "high": 1}}}, "requires version 2"),
        ({"version": 2, "transforms": {"2": {"low": 0, "high": 1}}}, "keys below 2"),
        ({"version": 2, "transforms": {"0": {"low": 1, "high": 0}}}, "low <= high"),
        ({"projection": {"mean": [0, 0], "components": [[1, 0], [1]]}}, "differ in length"),
    ],
)
def test_malformed_model_raises_with_cause(tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(MINIMAL_MODEL | change))
    with pytest.raises(ValueError, match=message):
        qkan_cirq.load_model(path)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
)


@settings(derandomize=True, deadline=None, database=None)
@given(
    key=st.sampled_from([*MINIMAL_MODEL, "scale", "shift", "input_range", "features", "labels"]),
    value=JSON_VALUES,
)
def test_arbitrary_json_loads_or_raises_with_file_name(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps(MINIMAL_MODEL | {key: value}))
    try:
        network = qkan_cirq.load_model(path)
    except ValueError as error:
        assert "any.json is not a valid model file" in str(error)
    else:
        assert network.predict(np.zeros(len(network.features))).shape == (1, network.shape[-1])


def test_save_preserves_file_mode(tmp_path):
    path = tmp_path / "model.json"
    path.touch(mode=0o600)
    qkan_cirq.save_model(Network.random([1, 1], 1, seed=0), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_version_2_file_applies_transforms(tmp_path):
    path = tmp_path / "model.json"
    transforms = {"1": {"low": 0, "high": 50, "origin": 2, "width": 4}}
    content = {"version": 2, "transforms": transforms, "input_range": [[-1, 1], [-4, 4]]}
    path.write_text(json.dumps(MINIMAL_MODEL | content))
    expected = chebval(0.3, [0.1, 0.5, -0.2]) + chebval(np.arcsinh([2, 12]) / 4, [0, 0.3, 0.4])
    outputs = qkan_cirq.load_model(path).predict([[0.3, 10], [0.3, 900]])
    assert outputs[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(("transforms", "version"), [({}, 1), ({0: FeatureTransform(0, 1)}, 2)])
def test_save_writes_lowest_sufficient_version(tmp_path, transforms, version):
    qkan_cirq.save_model(Network([[[[0, 1]]]], transforms=transforms), tmp_path / "model.json")
    content = json.loads((tmp_path / "model.json").read_text())
    assert (content["version"], "transforms" in content) == (version, version == 2)


def test_saving_an_estimator_raises_and_writes_nothing(tmp_path):
    estimator = qkan_cirq.QKANRegressor(steps=1).fit([[0.0], [1.0]], [0.0, 1.0])
    with pytest.raises(ValueError, match=r"got QKANRegressor.*\.network_"):
        qkan_cirq.save_model(estimator, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_version_2_file_with_categories_gaps_and_tanh(tmp_path):
    content = {
        "version": 2,
        "categories": {"0": {"levels": ["a", "b"], "indicators": ["b"]}},
        "fill_values": {"1": 3},
        "transforms": {"1": "tanh"},
    }
    (tmp_path / "model.json").write_text(json.dumps(MINIMAL_MODEL | content))
    qkan_cirq.save_model(qkan_cirq.load_model(tmp_path / "model.json"), tmp_path / "copy.json")
    outputs = qkan_cirq.load_model(tmp_path / "copy.json").predict([["a", -0.4], ["b", None]])
    expected = chebval([0, 1], [0.1, 0.5, -0.2]) + chebval(np.tanh([-0.4, 3]), [0, 0.3, 0.4])
    assert outputs[:, 0] == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"version": 1, "fill_values": {"0": 1}}, "requires version 2"),
        ({"fill_values": {"2": 1}}, "keys below 2"),
        ({"fill_values": {"0": "a"}}, "finite number"),
        ({"categories": {"0": {"levels": ["a"], "indicators": ["b"]}}}, "indicators among"),
    ],
)
def test_invalid_preprocessing_is_rejected(tmp_path, content, message):
    (tmp_path / "model.json").write_text(json.dumps(MINIMAL_MODEL | {"version": 2} | content))
    with pytest.raises(ValueError, match=message):
        qkan_cirq.load_model(tmp_path / "model.json")
