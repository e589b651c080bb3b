"""Grid files, and readers for the output of `reproduce`."""

import csv
import json
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
GRID_HEADER = 'format = "qkan-cirq-grid"\nversion = 1\n'
REFERENCE_GRID = """seeds = 6
compare = "strategy"
[axes]
strategy = ["sequential", "merged"]
width = 2
steps = 20
[[blocks]]
gradient = ["chain", "spsa"]
[[blocks]]
device = "willow"
prep = "compact"
"""
REFERENCE_TRIAL_COUNT = 36


def write_grid(directory, text):
    (directory / "grid.toml").write_text(GRID_HEADER + text)
    return directory / "grid.toml"


def read_log_lines(directory):
    path = directory / "trials.jsonl"
    return path.read_text().splitlines()[1:] if path.exists() else []


def read_results(directory):
    """Returns the outcomes by trial key, and the bytes of each report file."""
    records = map(json.loads, read_log_lines(directory))
    files = {p.name: p.read_bytes() for p in directory.glob("[!.]*") if p.suffix != ".jsonl"}
    return {record["key"]: record["outcome"] for record in records}, files


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
