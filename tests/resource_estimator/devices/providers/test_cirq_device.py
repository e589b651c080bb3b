import cirq
import cirq_google

from resource_estimator import load_device


def test_cirq_devices_keep_their_native_gates():
    willow = cirq_google.engine.create_device_from_processor_id("willow_pink")
    assert load_device(willow).gates == load_device("willow").gates
    assert load_device(willow).couplers == load_device("willow").couplers
    assert load_device(cirq_google.Sycamore).gates == load_device("weber").gates
    assert load_device(cirq.testing.construct_ring_device(5)).graph.number_of_edges() == 5
    assert load_device(cirq.UNCONSTRAINED_DEVICE).couplers is None
