import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.devices import (
    HYPOTHESIS_SETTINGS,
    QUBITS,
    assert_valid_or_rejected,
    get_pairs,
    get_record,
    load_content,
    mutate_entry,
)


def build_fidelity(value, method, gate=None):
    return {"fidelity": value, "fidelityType": {"name": method}, "gateName": gate}


def build_capabilities(gates, graph, qubit, couplers):
    return {
        "service": {"shotsRange": [1, 20000], "deviceCost": {"price": 0.002, "unit": "shot"}},
        "paradigm": {
            "qubitCount": len(graph),
            "nativeGateSet": gates,
            "connectivity": {"fullyConnected": False, "connectivityGraph": graph},
        },
        "standardized": {
            "oneQubitProperties": {
                index: {
                    "T1": {"value": 4e-5, "unit": "S"},
                    "T2": {"value": 3e-5, "unit": "S"},
                    "oneQubitFidelity": qubit,
                }
                for index in graph
            },
            "twoQubitProperties": {
                pair: {
                    "twoQubitGateFidelity": [
                        build_fidelity(f, "RB", g) for g, f in reported.items()
                    ]
                }
                for pair, reported in couplers.items()
            },
        },
    }


IQM = build_capabilities(
    ["cz", "prx", "cc_prx"],
    {"1": ["2"], "2": ["3"], "3": []},
    [
        build_fidelity(0.998, "SIMULTANEOUS_RANDOMIZED_BENCHMARKING"),
        build_fidelity(0.03, "READOUT_ERROR_1_TO_0"),
        build_fidelity(0.01, "READOUT_ERROR_0_TO_1"),
        build_fidelity(0.98, "READOUT"),
    ],
    {"1-2": {"Two_Qubit_Clifford": 0.95, "CZ": 0.99}, "2-3": {"Two_Qubit_Clifford": 0.9}},
)

RIGETTI = build_capabilities(
    ["rx", "rz", "cz", "iswap"],
    {"0": ["1", "7"], "1": ["0", "8"], "7": ["0", "8"], "8": ["1", "7", "11"], "11": ["8"]},
    [
        build_fidelity(0.999, "RANDOMIZED_BENCHMARKING"),
        build_fidelity(0.997, "SIMULTANEOUS_RANDOMIZED_BENCHMARKING"),
        build_fidelity(0.95, "READOUT"),
    ],
    {
        "0-1": {"ISWAP": 0.98},
        "0-7": {"ISWAP": 0.97},
        "8-1": {"ISWAP": 0.96},
        "7-8": {"CZ": 0.99},
        "8-11": {"ISWAP": 0.5},
    },
)

IONQ = {
    "paradigm": {
        "qubitCount": 5,
        "nativeGateSet": ["GPI", "GPI2", "MS"],
        "connectivity": {"fullyConnected": True, "connectivityGraph": {}},
    },
    "provider": {
        "fidelity": {"1Q": {"mean": 0.9995}, "2Q": {"mean": 0.98}, "spam": {"mean": 0.995}},
        "timing": {"T1": 100, "T2": 1, "1Q": 1e-4, "2Q": 6e-4, "readout": 3e-4, "reset": 2e-5},
    },
    "standardized": {"twoQubitGateDuration": {"value": 500, "unit": "us"}, "T1": None},
}


@pytest.mark.parametrize(
    "content", [IQM, json.dumps(json.dumps(IQM)), {"deviceCapabilities": json.dumps(IQM)}]
)
def test_iqm_capabilities(content):
    device = load_content(content)
    assert (device.gates.one_qubit, get_pairs(device)) == ("prx", {(1, 2), (2, 1), (2, 3), (3, 2)})
    assert device.calibration.qubit(QUBITS[1]).readout_error == (0.01, 0.03)
    assert device.calibration.qubit(QUBITS[1]).t1_ns == pytest.approx(40e3)
    assert device.calibration.coupler(QUBITS[1], QUBITS[2]).gate_error == pytest.approx(0.01)
    assert device.calibration.coupler(QUBITS[3], QUBITS[2]).gate_error == pytest.approx(0.01)
    assert (device.service.usd_per_shot, device.service.max_shots) == (0.002, 20000)


@pytest.mark.parametrize("reported", [None, float("nan"), 1.0004])
def test_failed_measurement_is_imputed_with_a_note(reported):
    content = copy.deepcopy(IQM)
    pair = content["standardized"]["twoQubitProperties"]["1-2"]
    pair["twoQubitGateFidelity"] = [build_fidelity(reported, "RB", "CZ")]
    device = load_content(content)
    assert 0 < device.calibration.coupler(QUBITS[1], QUBITS[2]).gate_error < 1
    assert device.notes != load_content(IQM).notes


@pytest.mark.parametrize("unmeasured", [0.0, None, float("nan")])
def test_unmeasured_benchmark_is_skipped(unmeasured):
    qubit = [
        build_fidelity(0.996, "RANDOMIZED_BENCHMARKING"),
        build_fidelity(unmeasured, "SIMULTANEOUS_RANDOMIZED_BENCHMARKING"),
        build_fidelity(unmeasured, "READOUT"),
    ]
    couplers = {"0-1": {"CZ": 0.97}, "1-2": {"CZ": unmeasured}}
    device = load_content(
        build_capabilities(["rx", "cz"], {"0": ["1"], "1": ["2"], "2": []}, qubit, couplers)
    )
    assert list(device.indices.values()) == [0, 1, 2]
    assert device.calibration.qubit(QUBITS[1]).gate_error == pytest.approx(0.004)
    assert device.calibration.coupler(QUBITS[1], QUBITS[2]).gate_error == pytest.approx(0.03)


def test_rigetti_capabilities():
    device = load_content(RIGETTI)
    assert (device.gates.one_qubit, device.gates.two_qubit) == ("rz_rx", "iswap")
    assert {pair for pair in get_pairs(device) if pair[0] < pair[1]} == {(0, 1), (0, 7), (1, 8)}
    assert list(device.indices.values()) == [0, 1, 7, 8]
    assert device.calibration.coupler(QUBITS[1], QUBITS[8]).gate_error == pytest.approx(0.04)
    qubit = device.calibration.qubit(QUBITS[7])
    assert (qubit.gate_error, qubit.crosstalk) == pytest.approx((0.001, 3))
    assert device.calibration.qubit(QUBITS[7]).readout_error == pytest.approx((0.05, 0.05))


def test_ionq_capabilities():
    device = load_content(IONQ)
    record = get_record(device)
    assert (device.couplers, record["qubits"], record["two_qubit_gate"]) == (None, 5, "ms")
    assert [
        record["error_1q"],
        record["error_2q"],
        record["readout_error"],
        record["t2_ns"],
    ] == pytest.approx([0.0005, 0.02, 0.005, 1e9])
    assert device.calibration.coupler(QUBITS[0], QUBITS[4]).gate_ns == 500e3


@pytest.mark.slow
@HYPOTHESIS_SETTINGS
@given(st.sampled_from([IQM, RIGETTI, IONQ]), st.data())
def test_mutated_file_is_valid_or_rejected(content, data):
    assert_valid_or_rejected(mutate_entry(content, data))
