import cirq
import numpy as np
import pytest
import sympy

from qkan_cirq.state_preparation.candidates import list_preparation_candidates
from qkan_cirq.state_preparation.compact.ansatz import Ansatz
from tests.helpers.state_preparation import (
    normalize_vectors,
)


def test_unreachable_states_do_not_converge():
    states = normalize_vectors(
        [[1, 0, 0, 0, 0, 0, 1, 0], [1, 0, 0, 0, 0, 0, 0, 1], [1, 0, 0, 0, 0, 0, 1, 1e-9]]
    )
    assert Ansatz(3, ((0, 1),)).fit(states).converged.tolist() == [True, False, False]


def test_each_symbol_parameterizes_one_ry():
    candidate = list_preparation_candidates("compact", 4)[0]
    symbols = sympy.symbols(f"a:{candidate.angle_count}")
    operations = candidate.operations(cirq.LineQubit.range(4), symbols)
    assert [op.gate for op in operations if op.gate != cirq.CZ] == [*map(cirq.ry, symbols)]
    assert len({candidate, list_preparation_candidates("compact", 4)[0]}) == 1


def test_fit_rejects_wrong_state_size():
    with pytest.raises(ValueError, match=r"\[state, 8\]"):
        list_preparation_candidates("compact", 3)[0].fit(np.eye(4))
