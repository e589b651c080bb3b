"""Measurements against peers. `python -m benchmarks` runs them all."""

import os

# Times are CPU times, which are comparable only on one thread. The libraries read these on import.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("NUMBA", "OMP", "OPENBLAS", "RAYON")})
# Commands are timed with cached bytecode, as after an installation.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
