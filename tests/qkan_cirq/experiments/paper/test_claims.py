import numpy as np
import pytest

from qkan_cirq.experiments.paper.claims import (
    TableEntry,
    check_no_difference,
    check_range,
    check_table,
)
from qkan_cirq.experiments.statistics import WilcoxonTest


@pytest.mark.parametrize(("significant_count", "holds"), [(2, True), (4, True), (5, False)])
def test_no_difference_tolerates_expected_false_positives(significant_count, holds):
    tests = [WilcoxonTest(0.01 if i < significant_count else 0.5, 0, 0) for i in range(30)]
    assert check_no_difference("", "", tests).holds is holds


@pytest.mark.parametrize(("value", "holds"), [(0.11, True), (0.3, False)])
def test_table_and_range_verdicts_depend_on_samples(value, holds):
    assert check_table("", [TableEntry("", "", np.full(3, value), (0.1, 0.02))]).holds is holds
    assert check_range("", 0.1, 0.2, [value, value]).holds is holds
