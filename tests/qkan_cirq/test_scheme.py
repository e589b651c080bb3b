import pytest

from qkan_cirq import Scheme


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        ({"strategy": "sequential", "readout": "offset"}, "requires `strategy='merged'`"),
        ({"strategy": "parallel", "group": 2}, "`group` requires"),
        ({"strategy": "parallel", "pack": 2}, "already packs"),
        ({"group": 0}, "group.*1"),
        ({"readout": "magic"}, "hadamard, offset, overlap, swap"),
    ],
)
def test_impossible_schemes_are_rejected(scheme, message):
    with pytest.raises(ValueError, match=message):
        Scheme(**scheme)
