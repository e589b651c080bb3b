import cirq
import cirq_google
import numpy as np
import pytest

from resource_estimator import load_device


@pytest.mark.parametrize(
    ("name", "processor", "gate", "gate_ns", "readout_ns"),
    [
        ("willow", "willow_pink", "cz", 42, 600),
        ("weber", "weber", "sqrt_iswap", 32, 4000),
        ("rainbow", "rainbow", "sqrt_iswap", 32, 4000),
    ],
)
def test_google_devices_match_the_raw_metrics(name, processor, gate, gate_ns, readout_ns):
    device = load_device(name)
    vendor = cirq_google.engine.create_device_from_processor_id(processor).metadata
    metrics = cirq_google.engine.load_median_device_calibration(processor)
    assert list(device.indices.items()) == [(q, i) for i, q in enumerate(sorted(vendor.qubit_set))]
    assert set(map(frozenset, device.couplers)) == vendor.qubit_pairs
    assert device.gates.two_qubit == gate

    def get_metric(key, qubit):
        return metrics[f"single_qubit_{key}"][qubit,][0]

    for qubit in device.indices:
        values = device.calibration.qubit(qubit)
        assert values.t1_ns == pytest.approx(1000 * get_metric("idle_t1_micros", qubit))
        assert values.readout_error == (
            get_metric("p00_error", qubit),
            get_metric("p11_error", qubit),
        )
        assert values.readout_ns == readout_ns
        reported = get_metric("rb_pauli_error_per_gate", qubit) / 1.5
        assert values.gate_error == pytest.approx(max(reported, values.get_error_floor()))
        if values.t2_ns < 1.99 * values.t1_ns:
            decay = 25 / 6 * (1 / values.t1_ns + 2 / values.t2_ns)
            assert decay == pytest.approx(get_metric("rb_incoherent_error_per_gate", qubit))

    cycles = metrics[f"two_qubit_parallel_{gate}_gate_xeb_pauli_error_per_cycle"]
    for pair, (cycle,) in cycles.items():
        coupler = device.calibration.coupler(*pair)
        expected_error = 0.8 * (
            cycle - sum(get_metric("rb_pauli_error_per_gate", qubit) for qubit in pair)
        )
        floor = coupler.get_error_floor(*map(device.calibration.qubit, pair))
        assert coupler.gate_error == pytest.approx(max(expected_error, floor), rel=0.04)
        assert coupler.gate_ns == gate_ns
        assert not np.allclose(cirq.unitary(coupler.coherent_error), np.eye(4))
