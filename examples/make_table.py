"""Writes motors.csv, the README's raw table, to the current directory.

The data are synthetic. A motor's temperature is the ambient temperature, plus a rise that is
quadratic in the current, less the effect of its cooling, plus noise. Humidity, age and supplier
have no effect, so `prune` should remove them.
"""

import numpy as np
import pandas as pd

ROW_COUNT = 400
GAP_FRACTION = 0.03
COOLING_OFFSETS = {"none": 0, "fan": -8, "water": -20}

rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "motor_id": [f"M{number:03}" for number in range(1, ROW_COUNT + 1)],
        "current": rng.uniform(2, 20, ROW_COUNT),
        "ambient": rng.uniform(10, 40, ROW_COUNT),
        "cooling": rng.choice(list(COOLING_OFFSETS), ROW_COUNT),
        "humidity": rng.integers(20, 90, ROW_COUNT),
        "age": rng.uniform(0, 12, ROW_COUNT),
        "supplier": rng.choice(["north", "south"], ROW_COUNT),
    }
)
table["temperature"] = (
    table["ambient"]
    + 0.2 * table["current"] ** 2
    + table["cooling"].map(COOLING_OFFSETS)
    + rng.normal(30, 1, ROW_COUNT)
)
for column in "ambient", "age", "supplier":
    table[column] = table[column].mask(rng.random(ROW_COUNT) < GAP_FRACTION)
table.to_csv("motors.csv", index=False, float_format="%.1f")
