"""Compares the paper's circuits with the balanced default on Willow, at equal shots per row."""

from pathlib import Path

import qkan_cirq

EXAMPLES_DIRECTORY = Path(__file__).parent
OPTIONS = {"device": "willow", "shots_per_row": 10_000}

network = qkan_cirq.load_model(EXAMPLES_DIRECTORY / "model.json")
data = qkan_cirq.load_data(EXAMPLES_DIRECTORY / "data.csv", network)
paper_scheme = qkan_cirq.Scheme()
print(qkan_cirq.error_budget(network, data, scheme=paper_scheme, **OPTIONS))

for label, options in [
    ("merged", {"scheme": paper_scheme}),
    ("merged, mitigated", {"scheme": paper_scheme, "mitigate": True}),
    ("balanced", {}),
]:
    result = qkan_cirq.simulate(network, data, seed=1, **options, **OPTIONS)
    print(f"{label}: RMS error {result.rms_error:.3g} from {result.total_shots:,} shots in total")
