"""Each gradient method against SciPy's numerical derivative of a loss on `Network.predict`."""

import functools

import numba
import numpy as np
import pytest
import scipy.optimize
import scipy.special

from qkan_cirq import Network, Scheme
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.executor import Executor
from qkan_cirq.execution.planning import plan_network
from qkan_cirq.scheme import Strategy
from qkan_cirq.training import gradients
from qkan_cirq.training.losses import CrossEntropy, SquaredError
from qkan_cirq.training.objective import Objective
from qkan_cirq.training.parameter_shift import backpropagate_by_shift
from qkan_cirq.training.parameters import ParameterLayout

SHAPES = [((2, 2, 1), 3), ((3, 2, 3, 2), 2), ((1, 3), 4), ((2, 1, 2, 2, 3), 1), ((2, 2, 1), 0)]
SCHEMES = [
    *(Scheme(strategy=strategy) for strategy in Strategy),
    Scheme(group=2, pack=2),
    Scheme(readout="offset"),
    Scheme(readout="overlap"),
    Scheme(strategy="sequential", readout="swap"),
]


class GradientCase:
    def __init__(self, shape, degree, is_classifier=False, row_count=4):
        rng = np.random.default_rng([*shape, degree])
        self.layout, self.is_classifier = ParameterLayout(shape, degree), is_classifier
        self.parameters = rng.uniform(-0.6, 0.6, self.layout.size)
        self.inputs = rng.uniform(-1, 1, (row_count, shape[0]))
        self.targets = rng.normal(size=(row_count, shape[-1]))
        if is_classifier:
            self.classes = rng.integers(max(shape[-1], 2), size=row_count)
            self.targets = 2 * np.eye(max(shape[-1], 2))[self.classes][:, -shape[-1] :] - 1

    def compute_loss(self, parameters):
        coefficients, scale, shift = self.layout.unpack(parameters)
        outputs = Network(coefficients, scale=scale, shift=shift).predict(self.inputs)
        if not self.is_classifier:
            return np.mean((outputs - self.targets) ** 2)
        logits = np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs
        return -scipy.special.log_softmax(logits, axis=1)[range(len(logits)), self.classes].mean()

    @property
    def expected_gradient(self):
        return pytest.approx(
            scipy.optimize.approx_fprime(self.parameters, self.compute_loss), abs=1e-5
        )

    def build_executor(self, scheme, shots=0):
        config = ExecutionConfig.from_options(scheme=scheme, shots=shots)
        plan = plan_network(self.layout.unpack(self.parameters), config)
        return Executor(plan, SimulatorBackend("exact", sample=False))

    def build_arguments(self, measure=None):
        loss = CrossEntropy() if self.is_classifier else SquaredError()
        return Objective(self.layout, loss, measure), self.parameters, self.inputs, self.targets


@pytest.mark.parametrize("is_classifier", [False, True])
@pytest.mark.parametrize(("shape", "degree"), SHAPES)
def test_chain_rule_and_central_differences_match_scipy(shape, degree, is_classifier):
    case = GradientCase(shape, degree, is_classifier)
    central = functools.partial(gradients.compute_central_difference_gradient, step=1e-5)
    for method in gradients.compute_chain_rule_gradient, central:
        value, gradient = method(*case.build_arguments())
        assert value == pytest.approx(case.compute_loss(case.parameters))
        assert gradient == case.expected_gradient


@pytest.mark.parametrize(("shape", "degree"), SHAPES)
def test_spsa_equals_directional_derivative(shape, degree):
    case, rng = GradientCase(shape, degree), np.random.default_rng(0)
    draws = [
        gradients.compute_spsa_gradient(*case.build_arguments(), 1e-6, rng)[1]
        for _ in range(3 * case.layout.size)
    ]
    # Each draw is signs * (signs @ gradient), so together they determine the gradient.
    solved = np.linalg.lstsq(np.sign(draws), np.abs(draws)[:, 0])[0]
    assert solved == case.expected_gradient


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.options)
@pytest.mark.parametrize(("shape", "degree"), [*SHAPES[:2], SHAPES[-1]])
def test_gradients_from_circuits_match_scipy(shape, degree, scheme):
    case = GradientCase(shape, degree, row_count=2)
    executor = case.build_executor(scheme)
    arguments = case.build_arguments(executor.measure_layer)
    assert gradients.compute_chain_rule_gradient(*arguments)[1] == case.expected_gradient
    backpropagate_layer = functools.partial(backpropagate_by_shift, executor)
    assert (
        gradients.compute_chain_rule_gradient(*arguments, backpropagate_layer)[1]
        == case.expected_gradient
    )


def test_chunked_gradient_matches_scipy():
    case = GradientCase((40, 2, 1), 7, row_count=700)
    objective, weights = case.build_arguments()[0], case.layout.unpack(case.parameters)
    assert len(list(objective.map_chunks(lambda rows, *_: rows, weights, case.inputs))) > 1
    assert (
        gradients.compute_chain_rule_gradient(*case.build_arguments())[1] == case.expected_gradient
    )


@pytest.mark.parametrize(("shape", "degree"), SHAPES)
def test_large_batch_gradient_equals_small_batch_formulas_on_any_thread_count(
    shape, degree, monkeypatch
):
    monkeypatch.setattr("qkan_cirq.training.objective._MIN_LARGE_PRODUCT_COUNT", 1)
    monkeypatch.setattr("qkan_cirq.training.objective._BASIS_ENTRIES_PER_CHUNK", 1)
    case, results = GradientCase(shape, degree, row_count=2500), []
    case.parameters[0] = 1000  # Overflows the activation's exponential.
    for thread_count in 1, 3:
        monkeypatch.setattr(numba, "get_num_threads", lambda count=thread_count: count)
        results.append(gradients.compute_chain_rule_gradient(*case.build_arguments()))
    assert results[0][0] == pytest.approx(case.compute_loss(case.parameters), rel=1e-12)
    assert results[0][1].tolist() == results[1][1].tolist()
    monkeypatch.undo()
    assert results[0][1] == pytest.approx(
        gradients.compute_chain_rule_gradient(*case.build_arguments())[1], rel=1e-10
    )


def test_gradient_at_range_end_points():
    layout = ParameterLayout((1, 1, 1), 3)
    # The hidden node saturates at 1, where T_3 has derivative 9; the input sits at -1 and 1.
    parameters = np.array([40.0, 0, 0, 0, 0, 0, 0, 1, 1, 0])
    objective = Objective(layout, SquaredError())
    value, gradient = gradients.compute_chain_rule_gradient(
        objective, parameters, np.array([[-1.0], [1.0]]), np.zeros((2, 1))
    )
    assert value == 1
    assert gradient == pytest.approx([0, 0, 0, 0, 2, 2, 2, 2, 2, 2])


def test_chain_rule_uses_only_measured_sums():
    case = GradientCase((2, 3, 1), 2)

    def measure_zeros(layer, coefficients, inputs):
        return np.zeros((2, len(inputs), len(coefficients)))

    value, _ = gradients.compute_chain_rule_gradient(*case.build_arguments(measure_zeros))
    assert value == pytest.approx(np.mean((case.parameters[-1] - case.targets) ** 2))


@pytest.mark.parametrize("strategy", ["merged", "sequential"])
def test_noise_term_is_gradient_of_added_variance(strategy):
    case, scheme = GradientCase((6, 1), 3, row_count=20), Scheme(strategy=strategy)
    executor = case.build_executor(scheme, shots=1000)
    arguments = case.build_arguments(executor.measure_layer)

    def compute_noise_gradient(index, *arrays):
        return executor.plan.layers[index].encoding.compute_noise_gradient(*arrays)

    _, with_noise = gradients.compute_chain_rule_gradient(
        *arguments, noise_model=compute_noise_gradient
    )
    _, without_noise = gradients.compute_chain_rule_gradient(*arguments)
    (coefficients,), scale, _ = case.layout.unpack(case.parameters)
    # The variance is quadratic in the weights, so Euler's theorem gives twice the added loss.
    added_loss = np.mean(executor.measure_layer(0, coefficients, case.inputs).variance) * scale**2
    assert (with_noise - without_noise) @ case.parameters == pytest.approx(2 * added_loss.item())
