"""Runs the trials that a log lacks, and writes the report."""

import contextlib
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import attrs

from noise_models.errors import InputError
from qkan_cirq.experiments.report import PAGE_NAME, Analysis, Report
from qkan_cirq.experiments.trial_log import Trial, TrialLog, TrialRecord, get_package_version
from qkan_cirq.experiments.workers import TrialFailure, WorkerPool

_logger = logging.getLogger(__name__)

type Progress = Callable[[int], contextlib.AbstractContextManager[Callable[[int], object]]]
type RecordLookup = Callable[[Trial], TrialRecord]


class TrialFailedError(InputError):
    """Raised by a `RecordLookup` for a trial that could not run."""


@attrs.frozen
class Experiment:
    """Trials and their analysis. The outcomes in a trial group come from one package version."""

    trial_groups: Sequence[Sequence[Trial]]
    analyze: Callable[[RecordLookup], Analysis]


def run_experiments(
    experiments: Sequence[Experiment],
    output_directory: Path,
    pool: WorkerPool,
    title: str,
    quick: bool,
    progress: Progress | None,
) -> Report:
    trials = {t.key: t for e in experiments for group in e.trial_groups for t in group}
    with TrialLog.open_directory(output_directory) as log:
        selections = [_select_versions(experiment, log) for experiment in experiments]
        required = dict.fromkeys(item for selection in selections for item in selection.items())
        pending = [trials[k] for k, version in required if k not in log.records.get(version, {})]
        _logger.info("Running %d of %d trials in %s", len(pending), len(required), output_directory)
        superseded_count = sum(any(t.key in r for r in log.records.values()) for t in pending)
        failures = _run_pending(pending, log, pool, progress) if pending else {}
        analyses = [
            _analyze_experiment(experiment, selection, log, failures)
            for experiment, selection in zip(experiments, selections, strict=True)
        ]
        lead = _describe_versions({version for _, version in required}, superseded_count)
        records = (log.records.get(version, {}).get(key) for key, version in required)
        report = Report(
            title=title,
            output_directory=output_directory,
            analyses=[*analyses, Analysis(lead=lead)],
            trial_count=len(required),
            resumed_count=len(required) - len(pending),
            cpu_seconds=sum(record.cpu_seconds for record in records if record),
            quick=quick,
        )
        report.write_files()
    if failures:
        raise InputError(
            f"{len(failures):,} of {len(required):,} trials could not run. "
            f"{output_directory / PAGE_NAME} lists them, and reports on the rest. "
            f"{min(failures.values())}"
        )
    return report


def _select_versions(experiment: Experiment, log: TrialLog) -> dict[str, str]:
    """Maps trial keys to the newest version that logged their whole group, else the installed."""
    installed = get_package_version()
    versions: dict[str, str] = {}
    for group in experiment.trial_groups:
        keys = dict.fromkeys(trial.key for trial in group).keys()
        complete = [version for version, records in log.records.items() if keys <= records.keys()]
        version = complete[-1] if complete and installed not in complete else installed
        versions |= dict.fromkeys(keys, version)
    return versions


def _run_pending(
    trials: Sequence[Trial], log: TrialLog, pool: WorkerPool, progress: Progress | None
) -> dict[str, str]:
    """Logs each trial as it finishes. Returns the reason for each failure, by trial key."""
    failures = {}
    bar = progress(len(trials)) if progress else contextlib.nullcontext(lambda _: None)
    with bar as advance, contextlib.closing(pool.run_trials(trials)) as results:
        for result in results:
            if isinstance(result, TrialFailure):
                _logger.info("Trial %s failed: %s", *result)
                failures[result.key] = result.reason
            else:
                _logger.debug("Trial %s took %.3g s", result.key, result.cpu_seconds)
                log.append_record(result)
            advance(1)
    return failures


def _analyze_experiment(
    experiment: Experiment, versions: Mapping[str, str], log: TrialLog, failures: Mapping[str, str]
) -> Analysis:
    def get_record(trial: Trial) -> TrialRecord:
        if record := log.records.get(versions[trial.key], {}).get(trial.key):
            return record
        raise TrialFailedError(failures[trial.key])

    label = ", ".join(sorted(set(versions.values()))) or get_package_version()
    return experiment.analyze(get_record).add_version(label)


def _describe_versions(versions: set[str], superseded_count: int) -> list[str]:
    installed, sentences = get_package_version(), []
    if others := sorted(versions - {installed}):
        sentences.append(
            f"The log supplied results of qkan-cirq {', '.join(others)}, while {installed} is "
            "installed. Each result shows its version. Use a new directory to recompute them."
        )
    if superseded_count:
        sentences.append(
            f"Trials rerun with qkan-cirq {installed}, so that no comparison mixes versions: "
            f"{superseded_count:,}. The log retains their earlier outcomes."
        )
    return sentences
