"""Time and memory of reading a table, by format and size, against pandas' readers alone."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import print_table

ROW_COUNTS = {"csv": (20_000, 200_000), "parquet": (200_000,), "xlsx": (10_000,)}
_SCRIPT = """
import sys, time
import pandas as pd
{imports}
path, start = sys.argv[1], time.process_time()
{call}
status = open("/proc/self/status").read()
print(start, time.process_time() - start, status.split("VmHWM:")[1].split()[0])
"""
_PANDAS_CALLS = {
    "csv": "pd.read_csv(path)",
    "parquet": "pd.read_parquet(path)",
    "xlsx": "pd.read_excel(path, engine='calamine')",
}


def sample_table(row_count: int) -> pd.DataFrame:
    """Ten numeric columns, of which one has gaps; two categories; a name; and a target."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(row_count, 11)).round(4), columns=[*"abcdefghijy"])
    return frame.assign(
        a=frame["a"].mask(rng.random(row_count) < 0.1),
        color=rng.choice(["red", "green", "blue"], row_count),
        size=rng.choice(["S", "M", "L", "XL"], row_count),
        name=[f"item {index}" for index in range(row_count)],
    )


def measure_call(path: Path, call: str, imports: str = "") -> tuple[float, float, float]:
    """Returns the CPU seconds of start-up and of `call`, and peak megabytes (on Linux)."""
    command = [sys.executable, "-c", _SCRIPT.format(imports=imports, call=call), str(path)]
    start_up, seconds, kilobytes = map(float, subprocess.check_output(command).split())
    return start_up, seconds, kilobytes / 1024


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for format, row_counts in ROW_COUNTS.items():
            for row_count in row_counts:
                path, frame = Path(directory, f"table.{format}"), sample_table(row_count)
                getattr(frame, f"to_{format.replace('xlsx', 'excel')}")(path, index=False)
                start_up, seconds, megabytes = measure_call(
                    path, "load_dataset(path, 'y')", "from qkan_cirq import load_dataset"
                )
                _, peer_seconds, peer_megabytes = measure_call(path, _PANDAS_CALLS[format])
                rows.append(
                    {
                        "format": format,
                        "rows": f"{row_count:,}",
                        "imports, s": start_up,
                        "load_dataset, s": seconds,
                        "peak MB": megabytes,
                        "pandas alone, s": peer_seconds,
                        "pandas alone, MB": peer_megabytes,
                    }
                )
    print_table("Reading a table of 14 columns (CPU time)", rows)


if __name__ == "__main__":
    main()
