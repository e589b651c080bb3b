"""Validation of the manifest."""

import json

import pytest

from qkan_cirq import Scheme, decode_counts, export_circuits
from qkan_cirq.jobs.manifest import load_manifest
from tests.helpers.export import DATA, NETWORK, decode_all_layers


def get_layout(manifest):
    return next(iter(manifest["layouts"].values()))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(version=3), "version"),
        (lambda manifest: manifest["circuits"].pop(), "each sum of layer 0"),
        (lambda manifest: manifest["circuits"].clear(), "each sum of layer 0"),
        (lambda manifest: manifest["circuits"][0].update(layer=7), "no layer"),
        (lambda manifest: manifest["circuits"][0].pop("factors"), "needs 1 terms"),
        (lambda manifest: manifest["layouts"].clear(), "has no layout"),
        (lambda manifest: manifest.update(data=[]), "data: List should have at least 1 item"),
        (lambda manifest: manifest.update(data=[[], []]), "must have 2 features"),
        (lambda manifest: manifest["data"][1].pop(), "must have 2 features"),
        (lambda manifest: manifest["data"].pop(), "out of range"),
        (lambda manifest: manifest["circuits"][0].update(terms=[2]), "out of range"),
        (lambda manifest: manifest["circuits"][0].update(terms=[1]), "each sum of layer 0"),
        (lambda manifest: manifest["layers"][0].update(node_indices=[0, 2]), "node counts"),
        (lambda manifest: manifest["model"].update(coefficients=[]), "not a valid export manifest"),
        (lambda manifest: manifest["circuits"].append(manifest["circuits"][0]), "unique"),
        (lambda manifest: manifest["circuits"][0].update(row=None), "a row or a reference"),
        (lambda manifest: manifest["circuits"][0].update(file="../a.qasm"), r"circuits\[0\].file"),
        (lambda manifest: get_layout(manifest).update(qubits=[], bits=[]), "qubits"),
        (lambda manifest: get_layout(manifest).update(bits=[[0], [1, 2, 3]]), "one length"),
        (lambda manifest: get_layout(manifest).update(readout_errors=[[[0, 0]]]), "one length"),
        (lambda manifest: manifest["device"].update(sites=4, couplers=[[0, 9]]), "couplers"),
        (lambda manifest: manifest.update(mitigation=["unknown"]), r"mitigation\[0\]"),
        (lambda manifest: manifest["circuits"][1].update(twirl=1), "previous twirl"),
        (lambda manifest: get_layout(manifest).update(flips=[[16]]), "flips"),
        (lambda manifest: get_layout(manifest).update(reference_signs=[1, -1]), "reference_signs"),
    ],
)
def test_invalid_manifest_is_rejected(status, edit, message):
    path = status.folder / "manifest.json"
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))
    counts = {circuit["id"]: {"0000": 1} for circuit in manifest["circuits"]}
    with pytest.raises(ValueError, match=message):
        decode_counts(status.folder, counts, counts_from="qiskit")


def test_version_1_is_migrated_with_unknown_shots(tmp_path):
    status = export_circuits(NETWORK, DATA, tmp_path, scheme=Scheme(group=1, pack=3))
    path = tmp_path / "manifest.json"
    manifest = json.loads(path.read_text()) | {"version": 1}
    expected_layer = manifest.pop("layers")[0]
    for entry in (manifest, *manifest["circuits"]):
        del entry["shots"]
    path.write_text(json.dumps(manifest))
    result = decode_all_layers(status)
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)
    migrated = json.loads(path.read_text())
    assert (migrated["version"], migrated["layers"][0]) == (2, expected_layer)
    assert {circuit.shots for circuit in load_manifest(tmp_path).circuits} == {None}
