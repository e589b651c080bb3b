"""A generated table with everything that published ones have: text, categories and gaps."""

import numpy as np
import pandas as pd

PORT_EFFECTS = {"Málaga": 0.0, "Tromsø": 2.0, "Kiel": -2.0}


def sample_cargo_table(row_count=240, seed=0):
    """`price` is a noiseless function of `mass`, `port` and `cooled`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "ShipmentId": 1 + np.arange(row_count),
            "sender": [f'Firm {index}, "Ltd"' for index in rng.permutation(row_count)],
            "port": rng.choice(list(PORT_EFFECTS), row_count, p=[0.5, 0.3, 0.2]),
            "mass": rng.uniform(1, 3, row_count).round(2),
            "ticket": [
                f"PC {n}" if n % 4 == 0 else str(n) for n in rng.integers(10**5, size=row_count)
            ],
            "cooled": rng.random(row_count) < 0.4,
            "age": np.where(rng.random(row_count) < 0.2, np.nan, rng.integers(1, 30, row_count)),
            "deck": rng.choice(np.array(["A", "B", None]), row_count),
        }
    )
    price = frame["mass"] ** 2 + frame["port"].map(PORT_EFFECTS) + 3 * frame["cooled"]
    return frame.assign(price=price.round(4).mask(frame.index % 80 == 7))
