from qkan_cirq import Scheme, export_circuits, run_on_provider
from qkan_cirq.jobs import identifiers
from qkan_cirq.jobs.manifest import load_manifest
from qkan_cirq.model.network import Network
from resource_estimator import load_device


def test_layout_whose_key_hashed_an_integer_zero_is_calibrated_once(tmp_path, monkeypatch):
    compute_key = identifiers.compute_layout_key

    def compute_release_key(layout, *arguments):
        errors = [tuple((p01 or 0, p10) for p01, p10 in pairs) for pairs in layout.readout_errors]
        return compute_key(layout.model_copy(update={"readout_errors": errors}), *arguments)

    network, data = Network([[[[0.2, 0.9]]], [[[-0.1, 0.7]]]]), [[0.6]]
    device = load_device("line:4").with_noise(error_2q=0.01, readout_error=(0.0, 0.04))
    with monkeypatch.context() as patch:
        patch.setattr(identifiers, "compute_layout_key", compute_release_key)
        export_circuits(network, data, tmp_path, device=device, scheme=Scheme(), mitigate=True)
    run_on_provider(network, data, tmp_path, provider="local", device=device)
    assert len(load_manifest(tmp_path).layouts) == 1
