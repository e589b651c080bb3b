"""A register that is too wide is rejected before any layer is compiled."""

import itertools

import numpy as np
import pytest

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq import Network, Scheme

# The second layer's swap test has 37 qubits, of which 18 hold one state.
WIDE_STATE = (1, 2**16, 1), 3, Scheme(readout="swap"), "limit is 16"
WIDE_REGISTER = (1, 2**12, 1), 3, Scheme(readout="swap"), "29 qubits.*qsim engine supports 28"
WIDE_MIXED_STATE = (1, 16, 1), 7, Scheme(readout="swap"), "15 qubits.*gate noise, supports 13"
CALLS = {
    "simulate": lambda network, path, **options: qkan_cirq.simulate(network, [[0.5]], **options),
    "export": lambda network, path, **options: qkan_cirq.export_circuits(
        network, [[0.5]], path, **options
    ),
    "run": lambda network, path, **options: qkan_cirq.run_on_provider(
        network, [[0.5]], path, provider="local", **options
    ),
    "train": lambda network, path, **options: qkan_cirq.train(
        network, [[0.5], [0.1]], [0.0, 1.0], **options
    ),
}


@pytest.mark.parametrize(
    ("command", "case", "options"),
    [
        *((command, WIDE_STATE, {}) for command in CALLS),
        *((command, WIDE_REGISTER, {}) for command in ("simulate", "run", "train")),
        ("simulate", WIDE_MIXED_STATE, {"engine": "exact"}),
        ("simulate", WIDE_MIXED_STATE, {"shots": 0}),
    ],
)
def test_wide_register_is_rejected_before_compiling(command, case, options, tmp_path, monkeypatch):
    def fail_test(*_):
        pytest.fail("A template was built.")

    monkeypatch.setattr("qkan_cirq.circuits.layer_plan.build_templates", fail_test)
    shape, degree, scheme, message = case
    network = Network([np.full((n, m, degree + 1), 1e-6) for m, n in itertools.pairwise(shape)])
    with pytest.raises(InputError, match=message):
        CALLS[command](network, tmp_path / "out", device="willow", scheme=scheme, **options)
    assert not (tmp_path / "out").exists()
