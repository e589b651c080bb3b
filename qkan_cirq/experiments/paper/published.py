"""The paper's values, and what it leaves to be assumed. Reports show them; no trial reads them."""

from qkan_cirq.experiments.paper.protocol import Model
from qkan_cirq.experiments.tasks import CONFIGURATIONS

_O, _T, _I = Model.ORIGINAL, Model.TRANSFERRED, Model.INDEPENDENT

ASSUMPTIONS = (
    "Original measures each edge with a SWAP test. Red-I and Red-T measure each node with one "
    "merged state: Red-I from its own random start, Red-T from the weights of a trained Original. "
    "[n,n,1] d is a network of n inputs, n hidden nodes and one output, of Chebyshev degree d. "
    "Stars mark Wilcoxon signed-rank tests: *** p < 0.001, ** p < 0.01, * p < 0.05, else n.s.",
    "Assumed, as the paper does not say: the output starts with scale 1 and shift 0; the 30 "
    "points come from seed 0, with targets scaled by their own minimum and maximum; the final "
    "loss is a fresh evaluation after the last step; Cohen's d is that of the paired differences.",
    "Without noise the chain rule replaces central differences, which it equals. Original "
    "and Red-I are then one function, and differ only in their random start.",
)

# Curves and means use the first ten runs; tests use all runs.
CURVE_RUN_COUNT = 10

# Qubits and executions: parallel, sequential, merged. Keyed by width and degree.
TABLE_1: dict[tuple[int, int], list[tuple[int, int]]] = {
    (2, 2): [(12, 1), (2, 6), (3, 3)],
    (2, 3): [(12, 1), (2, 6), (3, 3)],
    (2, 4): [(18, 1), (3, 6), (4, 3)],
    (3, 2): [(24, 1), (2, 12), (4, 4)],
    (3, 3): [(24, 1), (2, 12), (4, 4)],
    (3, 4): [(36, 1), (3, 12), (4, 4)],
    (4, 2): [(40, 1), (2, 20), (4, 5)],
    (4, 3): [(40, 1), (2, 20), (4, 5)],
    (4, 4): [(60, 1), (3, 20), (5, 5)],
    (4, 5): [(60, 1), (3, 20), (5, 5)],
}

# Mean and standard deviation of the final MSE.
TABLE_2: dict[tuple[int, int], dict[Model, tuple[float, float]]] = {
    (2, 2): {_O: (0.135, 0.070), _T: (0.030, 0.009), _I: (0.130, 0.035)},
    (2, 3): {_O: (0.093, 0.026), _T: (0.031, 0.015), _I: (0.111, 0.029)},
    (2, 4): {_O: (0.102, 0.037), _T: (0.039, 0.019), _I: (0.132, 0.037)},
    (3, 2): {_O: (0.105, 0.037), _T: (0.043, 0.010), _I: (0.106, 0.042)},
    (3, 3): {_O: (0.085, 0.024), _T: (0.033, 0.009), _I: (0.094, 0.029)},
    (3, 4): {_O: (0.106, 0.056), _T: (0.036, 0.014), _I: (0.092, 0.023)},
    (4, 2): {_O: (0.108, 0.036), _T: (0.046, 0.010), _I: (0.105, 0.023)},
    (4, 3): {_O: (0.086, 0.028), _T: (0.034, 0.009), _I: (0.096, 0.035)},
    (4, 4): {_O: (0.077, 0.031), _T: (0.034, 0.013), _I: (0.073, 0.012)},
    (4, 5): {_O: (0.058, 0.015), _T: (0.030, 0.016), _I: (0.042, 0.011)},
}

TABLE_2_TESTS = {
    (_O, _T): ["***"] * 8 + ["**", "***"],
    (_O, _I): ["n.s."] * 2 + ["**"] + ["n.s."] * 7,
    (_T, _I): ["***"] * 9 + ["*"],
}

# By condition: the number of configurations at ***, **, * and n.s.
TABLE_3 = {
    (_O, _T): ("9 / 1 / 0 / 0", "0 / 2 / 2 / 6", "0 / 0 / 0 / 10"),
    (_O, _I): ("0 / 1 / 0 / 9", "0 / 0 / 0 / 10", "0 / 0 / 1 / 9"),
    (_T, _I): ("9 / 0 / 1 / 0", "0 / 0 / 2 / 8", "0 / 0 / 1 / 9"),
}

# Mean and standard deviation, by network width and model.
type DigitTable = dict[int, dict[str, tuple[float, float]]]

TABLE_4: DigitTable = {
    2: {_O: (0.050, 0.024), _T: (0.004, 0.002), _I: (0.040, 0.009)},
    3: {_O: (0.038, 0.012), _T: (0.009, 0.004), _I: (0.040, 0.020)},
    4: {_O: (0.030, 0.010), _T: (0.007, 0.004), _I: (0.029, 0.013)},
    5: {_O: (0.025, 0.006), _T: (0.014, 0.004), _I: (0.031, 0.008)},
    6: {_O: (0.032, 0.010), _T: (0.013, 0.006), _I: (0.030, 0.013)},
}

TABLE_5_ACCURACY: DigitTable = {
    2: {_O: (0.534, 0.052), _I: (0.512, 0.084), "LinearSVC": (0.452, 0.040)},
    3: {_O: (0.674, 0.059), _I: (0.668, 0.049), "LinearSVC": (0.560, 0.025)},
    4: {_O: (0.736, 0.081), _I: (0.714, 0.053), "LinearSVC": (0.710, 0.039)},
    5: {_O: (0.780, 0.047), _I: (0.778, 0.039), "LinearSVC": (0.760, 0.046)},
    6: {_O: (0.742, 0.043), _I: (0.746, 0.047), "LinearSVC": (0.774, 0.037)},
}

TABLE_5_LOSS: DigitTable = {
    2: {_O: (0.240, 0.009), _I: (0.234, 0.013)},
    3: {_O: (0.177, 0.015), _I: (0.180, 0.016)},
    4: {_O: (0.148, 0.021), _I: (0.151, 0.012)},
    5: {_O: (0.117, 0.019), _I: (0.122, 0.020)},
    6: {_O: (0.119, 0.014), _I: (0.118, 0.017)},
}

# The p-values for accuracy and for loss.
TABLE_6 = {
    2: (0.680, 0.160),
    3: (0.641, 0.557),
    4: (0.438, 0.625),
    5: (0.879, 0.695),
    6: (0.898, 0.770),
}

# The Original's MSE after 200 steps, and p and |r| against Red-I.
LONG_TRAINING = {CONFIGURATIONS[0]: (0.003, 0.53, 0.19), CONFIGURATIONS[4]: (0.002, 0.98, 0.02)}
