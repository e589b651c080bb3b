"""Scenarios whose results are pinned to those of the first release.

Each scenario takes an empty directory and returns JSON data. It uses only the command line and the
documented API, so `record_snapshots.py` can run it against any version.
"""

import contextlib
import csv
import functools
import hashlib
import io
import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import qkan_cirq

FIXTURES = Path(__file__).with_name("fixtures")
SNAPSHOTS = Path(__file__).with_name("snapshots")

_DECIMAL = re.compile(r"-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]\d+)")
# Beyond layer 0, the suffix of a circuit id hashes hidden values, whose last bit is not portable.
_HIDDEN_VALUE_DIGEST = re.compile(r"\b(l[1-9]-r\d+-c\d+)-[0-9a-f]{8}")


def run_command(arguments, **paths):
    """Runs `qkan-cirq` in this process and returns stdout. `{name}` expands to `paths[name]`."""
    paths = {
        "model": FIXTURES / "two-layers.json",
        "data": FIXTURES / "rows.csv",
        "table": FIXTURES / "table.csv",
        "fixtures": FIXTURES,
    } | paths
    argv = ["qkan-cirq", *(word.format(**paths) for word in shlex.split(arguments))]
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with mock.patch.object(sys, "argv", argv), contextlib.redirect_stdout(stdout):
        try:
            runpy.run_module("qkan_cirq", run_name="__main__")
        except SystemExit as stop:
            assert not stop.code, f"{argv} exited with status {stop.code}."
    return stdout.buffer.getvalue().decode()


def format_scheme(strategy="merged", readout="hadamard", prep="mottonen"):
    """Spells out the whole scheme, so that no scenario depends on a default."""
    return f"--strategy {strategy} --readout {readout} --prep {prep}"


def strip_hidden_value_digest(text):
    return _HIDDEN_VALUE_DIGEST.sub(r"\1", text)


MERGED = format_scheme()
NOISY_LINE = "--device line:8 --error-2q 0.01 --readout-error 0.02,0.04"

EXPORT_OPTIONS = {
    "merged": MERGED,
    "merged-offset-qasm3": f"{format_scheme(readout='offset')} --dialect qasm3",
    "merged-overlap-braket": f"{format_scheme(readout='overlap')} --dialect braket",
    "merged-swap-pennylane": f"{format_scheme(readout='swap')} --dialect pennylane",
    "merged-group": f"{MERGED} --group 2 --dialect qasm3 --parameterized",
    "merged-compact-willow": f"{format_scheme(prep='compact')} --device willow --dialect cirq",
    "merged-mitigated-torino": f"{MERGED} --device ibm_torino --mitigate --parameterized",
    "merged-offset-mitigated": f"{format_scheme(readout='offset')} {NOISY_LINE} --mitigate",
    "merged-overlap-mitigated": f"{format_scheme(readout='overlap')} --mitigate --parameterized",
    "sequential": format_scheme("sequential"),
    "sequential-swap": f"{format_scheme('sequential', 'swap')} --parameterized",
    "sequential-overlap": f"{format_scheme('sequential', 'overlap')} --parameterized",
    "sequential-pack-mitigated": (
        f"{format_scheme('sequential')} --pack 2 {NOISY_LINE} --mitigate --parameterized"
    ),
    "parallel": format_scheme("parallel"),
    "parallel-overlap-willow": f"{format_scheme('parallel', 'overlap')} --device willow",
}

SIMULATE_OPTIONS = {
    "merged": MERGED,
    "merged-offset-group": f"{format_scheme(readout='offset')} --group 2 --shots 2000:500",
    "merged-overlap": format_scheme(readout="overlap"),
    "merged-compact-willow": f"{format_scheme(prep='compact')} --device willow --engine exact",
    "merged-mitigated": f"{MERGED} {NOISY_LINE} --mitigate --engine exact",
    "merged-mitigated-infinite-shots": f"{MERGED} {NOISY_LINE} --mitigate --shots 0",
    "merged-qsim": f"{MERGED} {NOISY_LINE} --engine qsim --shots 200",
    "sequential-swap": format_scheme("sequential", "swap"),
    "sequential-pack": f"{format_scheme('sequential')} --pack 2 {NOISY_LINE} --engine exact",
    "parallel": format_scheme("parallel"),
}

# The release wrote these exports of `three-layers.json`, and decoded their first layer.
PARTIAL_EXPORT_OPTIONS = {
    "merged": f"{MERGED} {NOISY_LINE} --mitigate --parameterized",
    "sequential-overlap": (
        f"{format_scheme('sequential', 'overlap')} --pack 2 {NOISY_LINE} --mitigate --parameterized"
    ),
}

# The release interrupted these commands, and left their checkpoints.
_TRAIN = "train {table} --out {out} --hidden 2 --degree 2 --steps 8 --seed 5"
CHECKPOINT_COMMANDS = {
    "exact": f"{_TRAIN} {MERGED} --target y --ignore label --shots 0",
    "shots": f"{_TRAIN} {MERGED} --target label --ignore y {NOISY_LINE} --shots 500 --mitigate "
    "--engine exact --batch-size 4",
    "ibm": f"{_TRAIN} {MERGED} --target y --ignore label --device ibm_manila --t1 90us "
    "--engine exact --batch-size 4",
    "braket": f"{_TRAIN} {MERGED} --target y --ignore label --engine exact --batch-size 4 "
    "--device {fixtures}/braket-device.json",
}

_ESTIMATE = f"estimate {MERGED}"
REPORT_COMMANDS = {
    "devices": "devices",
    "estimate-shape": "estimate --shape 2,1 --degree 1",
    "estimate-devices": f"{_ESTIMATE} --shape 2,1 --degree 1 --device willow --device ibm_torino",
    "estimate-precision": f"{_ESTIMATE} {{model}} {{data}} {NOISY_LINE} --mitigate --precision 0.2",
    "estimate-too-wide": "estimate --shape 2,1 --degree 3 --device line:3 --prep mottonen",
    "simulate-budget": f"simulate {{model}} {{data}} {MERGED} {NOISY_LINE} --budget --seed 0",
    "simulate-classifier": "simulate {fixtures}/model-v1.json {table} --seed 0 "
    + format_scheme(readout="overlap"),
    "export": f"export {{model}} {{data}} {MERGED} --out {{out}}",
    "decode-pending": "decode {export}",
    "decode-finished": "decode {export} {fixtures}/export-v1-counts.json --counts-from qiskit",
    "train-regression": f"{_TRAIN} --target y --ignore label --shots 0",
    "train-classification": f"{_TRAIN} {MERGED} --target label --ignore y --patience 2",
}


def summarize_file(path):
    """Returns a digest of the text without its decimals, and a weighted sum of the decimals."""
    text = strip_hidden_value_digest(path.read_text(encoding="utf-8"))
    decimals = np.array(_DECIMAL.findall(text), dtype=float)
    digest = hashlib.sha256(_DECIMAL.sub("#", text).encode()).hexdigest()[:12]
    return [digest, float(decimals @ np.cos(np.arange(len(decimals))))]


def summarize_export(directory):
    manifest = json.loads(strip_hidden_value_digest((directory / "manifest.json").read_text()))
    files = {
        strip_hidden_value_digest(path.relative_to(directory).as_posix()): summarize_file(path)
        for path in sorted(directory.glob("layer*/*"))
    }
    return {
        "circuit_count": len(manifest["circuits"]),
        "circuits": {circuit.pop("id"): circuit for circuit in manifest["circuits"]},
        "files": files,
    } | {key: manifest[key] for key in ("layouts", "scheme", "sign", "hidden_values")}


def run_export(options, directory):
    command = f"export {{model}} {{data}} {options} --all-layers --out {{out}}"
    run_command(command, out=directory, data=FIXTURES / "one-row.csv")
    return summarize_export(directory)


def select_numbers(data):
    """Returns `data` without its strings, since prose is not pinned."""
    if isinstance(data, dict):
        return {key: select_numbers(value) for key, value in data.items() if key != "notes"}
    if isinstance(data, list):
        return [select_numbers(item) for item in data]
    return None if isinstance(data, str) else data


def run_simulation(options, directory):
    command = f"simulate {{model}} {{data}} {options} --seed 7 --format json"
    return select_numbers(json.loads(run_command(command)))


def finish_partial_export(name, directory):
    directory = shutil.copytree(FIXTURES / f"partial-{name}", directory / "export")
    counts = json.loads((FIXTURES / f"partial-{name}-counts.json").read_text())
    status, pending_ids = qkan_cirq.decode_counts(directory), []
    while status.result is None:
        ids = {circuit.id: strip_hidden_value_digest(circuit.id) for circuit in status.pending}
        pending_ids.append(sorted(ids.values()))
        layer_counts = {circuit_id: counts[key] for circuit_id, key in ids.items()}
        status = qkan_cirq.decode_counts(directory, layer_counts, counts_from="qiskit")
    report = json.loads(run_command("decode {out} --format json", out=directory))
    return {"pending_ids": pending_ids, "report": select_numbers(report)} | summarize_export(
        directory
    )


def resume_checkpoint(name, directory):
    model_path = directory / "model.json"
    checkpoint = json.loads((FIXTURES / f"checkpoint-{name}.json").read_text())
    checkpoint["parameters"][0] += 0.25  # Otherwise a seeded restart would give the same model.
    (directory / "model.json.checkpoint").write_text(json.dumps(checkpoint))
    report = json.loads(run_command(f"{CHECKPOINT_COMMANDS[name]} --format json", out=model_path))
    model = json.loads(model_path.read_text())
    del model["about"]
    return {"model": model, "report": select_numbers(report)}


def read_trial_log(directory):
    _, *entries = map(json.loads, (directory / "trials.jsonl").read_text().splitlines())
    return {entry["key"]: entry for entry in entries}


def read_csv_files(directory):
    return {
        path.stem: list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
        for path in sorted(directory.glob("*.csv"))
    }


def reproduce_paper(directory):
    """The outcomes under shots also pin the trials' seeds, which derive from their keys."""
    run_command("reproduce --quick --only paper --jobs 1 --out {out}", out=directory)
    tables = read_csv_files(directory)
    return {
        "file_names": dict.fromkeys(sorted(path.name for path in directory.glob("[!.]*")), True),
        "outcome_sums": {
            key: {name: float(np.sum(values)) for name, values in entry["outcome"].items()}
            for key, entry in read_trial_log(directory).items()
        },
        "columns": {
            stem: {name: cells for name, *cells in zip(*rows, strict=True)}
            for stem, rows in tables.items()
            if stem != "claims"
        },
        "claim_columns": dict.fromkeys(tables["claims"][0], True),
    }


def run_grid(directory):
    """The losses are not pinned: they change whenever the trainer improves."""
    run_command("reproduce --grid {fixtures}/grid.toml --jobs 1 --out {out}", out=directory)
    return {
        "trials": {
            key: {"trial": entry["trial"], "keys": list_key_paths(entry)}
            for key, entry in read_trial_log(directory).items()
        },
        "columns": {
            stem: dict(enumerate(rows[0])) for stem, rows in read_csv_files(directory).items()
        },
    }


def list_key_paths(data, prefix=""):
    """Returns every path to a key, such as `rows[].shots`, as the keys of a dict."""
    paths = {}
    if isinstance(data, dict):
        for key, value in data.items():
            paths |= {f"{prefix}.{key}": True} | list_key_paths(value, f"{prefix}.{key}")
    elif isinstance(data, list):
        for item in data:
            paths |= list_key_paths(item, f"{prefix}[]")
    return paths


def describe_report(command, directory):
    def render(output_format):
        export = shutil.copytree(FIXTURES / "export-v1", directory / f"export-{output_format}")
        out = directory / f"out-{output_format}"
        return run_command(f"{command} --format {output_format}", out=out, export=export)

    return {
        "json_keys": list_key_paths(json.loads(render("json"))),
        "csv_columns": dict(enumerate(next(csv.reader(render("csv").splitlines())))),
    }


def _bind(function, arguments):
    return {name: functools.partial(function, argument) for name, argument in arguments.items()}


# By the stem of the snapshot file, then by name.
SCENARIOS = {
    "export": _bind(run_export, EXPORT_OPTIONS),
    "simulate": _bind(run_simulation, SIMULATE_OPTIONS),
    "partial-export": _bind(finish_partial_export, {name: name for name in PARTIAL_EXPORT_OPTIONS}),
    "checkpoint": _bind(resume_checkpoint, {name: name for name in CHECKPOINT_COMMANDS}),
    "reproduce": {"paper": reproduce_paper, "grid": run_grid},
    "report-schema": _bind(describe_report, REPORT_COMMANDS),
}
