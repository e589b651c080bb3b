"""Selects a scheme and shots for a target precision on Willow, and verifies them by simulation."""

from pathlib import Path

import numpy as np

import qkan_cirq

EXAMPLES_DIRECTORY = Path(__file__).parent


def main() -> None:
    network = qkan_cirq.load_model(EXAMPLES_DIRECTORY / "model.json")
    data = qkan_cirq.load_data(EXAMPLES_DIRECTORY / "data.csv", network)
    precision = 0.15 * float(network.predict(data).std())

    result = qkan_cirq.estimate(network, data, device="willow", precision=precision)
    print(qkan_cirq.estimate_report(result))

    best = result.recommended
    if best and best.advised_shots:
        repeated = np.tile(data, (20, 1))  # The error of a few rows is itself noisy.
        run = qkan_cirq.simulate(
            network, repeated, device="willow", scheme=best.scheme, shots=best.advised_shots, seed=1
        )
        print(f"Requested RMS error: {precision:.3g}; simulated: {run.rms_error:.3g}.")


if __name__ == "__main__":
    main()
