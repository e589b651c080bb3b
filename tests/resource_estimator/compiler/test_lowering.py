import math

import cirq
import pytest

from tests.helpers.compiler import A, B, S, compile_operations


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ([cirq.measure(A), cirq.X(A)], "must be terminal"),
        (
            [cirq.measure_single_paulistring(cirq.X(A) * cirq.Z(B)), cirq.H(B)],
            r"terminal, but H\(q\(1\)\)",
        ),
        ([cirq.measure(A, key="m"), cirq.X(B).with_classical_controls("m")], "classical control"),
        ([cirq.depolarize(0.1)(A)], "Remove noise"),
        ([cirq.reset(A)], "resets"),
        ([cirq.ry(math.nan)(A)], "finite"),
        ([cirq.CZ(A, B) ** math.nan], "finite"),
        ([cirq.wait(A, nanos=S)], "symbolic duration"),
        ([cirq.IdentityGate(qid_shape=(3,))(cirq.LineQid(0, 3))], "dimension 2"),
    ],
)
def test_unsupported_operations_are_rejected(ops, message):
    with pytest.raises(ValueError, match=message):
        compile_operations(ops)
