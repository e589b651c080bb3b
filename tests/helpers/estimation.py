"""A noisy device, and sampled simulation as the oracle for forecasts."""

import json

import numpy as np

import qkan_cirq
from resource_estimator import load_device

NOISY_DEVICE = load_device(None).with_noise(error_2q=0.004, readout_error=(0.005, 0.02))
MERGED = {"strategy": "merged", "readout": "hadamard", "prep": "mottonen"}


def simulate_rms_error(result, candidate, run_count=1, row_count=3000, **shot_options):
    """Samples shots on rows that the forecast has not used. Each run has its own calibration."""
    network = result.sample.network
    data = np.random.default_rng(7).uniform(-1, 1, (row_count, network.shape[0]))
    options = {"scheme": candidate.scheme, "mitigate": candidate.mitigate}
    errors = [
        qkan_cirq.simulate(
            network, rows, device=candidate.device, seed=seed, **options, **shot_options
        ).rms_error
        for seed, rows in enumerate(np.split(data, run_count))
    ]
    return np.sqrt(np.mean(np.square(errors)))


def estimate_records(*arguments, **options):
    result = qkan_cirq.estimate(*arguments, **options)
    return json.loads(qkan_cirq.estimate_report(result, "json"))["rows"]
