import pytest

from resource_estimator import load_device
from resource_estimator.devices import registry
from tests.helpers.devices import load_content


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("wilow", "Did you mean willow.*grid:RxC"),
        ("torino", "Did you mean ibm_torino"),
        ("ibmq_torino", "Did you mean ibm_torino"),
        ("google_willow", "Did you mean willow"),
        ("quantinuum_h2", r"'quantinuum_h2'\. Choose"),
        ("iqm_garnet", "Amazon Braket.*AwsDevice"),
        ("Ankaa-3", "Amazon Braket"),
        ("arn:aws:braket:us-east-1::device/qpu/ionq/Forte-1", "Amazon Braket"),
        ("line", "Did you mean line:N"),
        ("", "Unknown device"),
        ("line:0", "must have 1 to 10,000"),
        ("grid:1000x1000", "1,000,000 qubits"),
        ("full:1000001", "1 to 1,000,000"),
        ("grid:12", "grid:3x4"),
        ("heavy-hex:-3", "heavy-hex:12"),
        (7, "must be a name.*got int"),
    ],
)
def test_invalid_spec_raises(spec, message):
    with pytest.raises(ValueError, match=message):
        load_device(spec)


def test_unreadable_file_raises(monkeypatch, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.json"):
        load_device(str(tmp_path / "missing.json"))
    with pytest.raises(ValueError, match="not UTF-8"):
        load_content({"format": "qkan-cirq-device"}, encoding="utf-16")
    monkeypatch.setattr(registry, "MAX_DEVICE_FILE_BYTES", 10)
    with pytest.raises(ValueError, match="too large"):
        load_content({"format": "qkan-cirq-device"})
