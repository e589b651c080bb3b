import cirq
import numpy as np
import pytest

from noise_models import DeviceNoiseModel
from qkan_cirq import Network, Scheme, plan_layers, run, simulate
from resource_estimator import load_device
from tests.helpers.networks import SMALL_NETWORK, sample_rows


def test_noisy_outputs_match_cirq_density_matrix():
    device = load_device("willow")
    values = sample_rows(1)
    plans = plan_layers(SMALL_NETWORK.shape, 3, Scheme(), device)
    for plan, weights in zip(plans, SMALL_NETWORK.coefficients, strict=True):
        terms = plan.encoding.terms(weights, values)
        (job,) = plan.jobs(terms)
        sums = []
        for angles, factor in zip(job.angles, terms.factors, strict=True):
            noisy = job.template.bind(angles).with_noise(DeviceNoiseModel(device.calibration))
            state = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate(
                cirq.drop_terminal_measurements(noisy), qubit_order=job.template.measured_qubits[0]
            )
            u, v = np.sqrt(state.final_density_matrix.diagonal().real[[0, 8]])
            sums.append(factor * (u - v) / (u + v))
        values = np.tanh([sums])
    result = simulate(SMALL_NETWORK, sample_rows(1), device=device, scheme=Scheme(), shots=0)
    assert result.predictions.item() == pytest.approx(sums[0], abs=1e-9)
    assert result.rms_error > 1e-4


@pytest.mark.parametrize("strategy", ["merged", "parallel"])
def test_qsim_agrees_with_the_exact_engine_through_all_layers(strategy):
    options = {"device": "willow", "scheme": Scheme(strategy=strategy)}
    limit = simulate(SMALL_NETWORK, sample_rows(3), shots=0, **options)
    sampled = simulate(SMALL_NETWORK, sample_rows(3), shots=4000, engine="qsim", seed=1, **options)
    assert (sampled.engine, limit.engine) == ("qsim", "exact")
    assert np.all(np.abs(sampled.predictions - limit.predictions) < 4 * sampled.stderr)


def test_the_parallel_strategy_runs_on_64_noisy_qubits_in_qsim():
    network = Network.random([4, 4, 1], 5, bound=0.2, seed=0)
    options = {"device": "willow", "scheme": Scheme(strategy="parallel")}
    result = simulate(network, sample_rows(1, 4), engine="qsim", seed=0, **options)
    limit = simulate(network, sample_rows(1, 4), shots=0, **options)
    assert result.executions == 2
    assert abs(result.predictions - limit.predictions) < 4 * result.stderr


@pytest.mark.parametrize(
    "scheme",
    [Scheme(), Scheme(strategy="sequential"), Scheme(readout="offset")],
    ids=lambda scheme: scheme.options,
)
@pytest.mark.parametrize("shape", [[4, 4, 1], [2, 3, 2, 2]], ids=str)
def test_intervals_cover_the_infinite_shot_value(shape, scheme):
    network = Network.random(shape, 3, bound=0.3, seed=3)
    data = sample_rows(1500, shape[0])
    result = simulate(network, data, scheme=scheme, shots=1000, seed=4)
    covered = np.abs(result.predictions - result.ideal) < 1.96 * result.stderr
    assert 0.92 <= covered.mean() <= 0.98


def test_seed_is_reproducible_and_rows_are_independent():
    def predict_outputs(seed):
        return simulate(
            SMALL_NETWORK, np.zeros((20, 2)), device="willow", scheme=Scheme(), seed=seed
        ).predictions

    assert np.array_equal(predict_outputs(1), predict_outputs(1))
    assert not np.array_equal(predict_outputs(1), predict_outputs(2))
    assert len(np.unique(predict_outputs(1))) == 20


def test_notes_report_clipping_and_classical_sign():
    result = simulate(SMALL_NETWORK, [[0, 5]], scheme=Scheme(readout="swap"))
    assert result.clipped == 1
    assert ["sign is classical" in result.notes[0], "clipped" in result.notes[1]] == [True, True]


def test_arguments_of_the_wrong_type_name_the_expected_type():
    with pytest.raises(ValueError, match="`network` must be a Network"):
        simulate("model.json", sample_rows(1))
    with pytest.raises(ValueError, match="CirqBackend"):
        run(SMALL_NETWORK, sample_rows(1), cirq.Simulator())
    with pytest.raises(ValueError, match="`scheme` must be a Scheme"):
        simulate(SMALL_NETWORK, sample_rows(1), scheme="merged")
    with pytest.raises(ValueError, match="exakt"):
        simulate(SMALL_NETWORK, sample_rows(1), shots=0, engine="exakt")
