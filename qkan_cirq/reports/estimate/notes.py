"""The warnings and assumptions that follow an estimate's tables."""

import collections
from collections.abc import Iterable, Sequence

from qkan_cirq.estimation.candidates import Candidate
from qkan_cirq.estimation.comparison import Estimate
from qkan_cirq.estimation.time_budget import ForecastMethod
from qkan_cirq.reports.estimate import labels
from qkan_cirq.scheme import BASELINE_NOTE, CLASSICAL_SIGN_NOTE
from resource_estimator.reporting.formatting import FIDELITY_NOTE, collect_device_notes

_BASELINE_WARNING = (
    f"{labels.BASELINE_MARKER} The rotation strategy is a {labels.BASELINE_LABEL}, and is never "
    "recommended."
)
_EXTRAPOLATED_NOTE = "An extrapolated forecast simulates a subset of a large layer's circuits."
_UNAVAILABLE_REASON = (
    "The registers are too wide for an error forecast. Set `strategy` or a smaller `group`."
)


def list_warnings(result: Estimate, candidates: Sequence[Candidate]) -> list[str]:
    """Lists what changes the meaning of the figures for `candidates`."""
    notes = []
    if not result.has_model:
        notes.append("Errors are for random typical weights and inputs, not for a trained model.")
    elif not result.has_data:
        notes.append("Errors are for uniform random inputs, not for a data set.")
    notes += result.data_notes
    for device in (comparison.cost_model.device for comparison in result.comparisons):
        if device.calibration.is_noiseless:
            notes.append(f"{device.name} is noiseless, so its errors are shot noise alone.")
    if any(candidate.scheme.readout.classical_sign for candidate in candidates):
        notes.append(f"{labels.CLASSICAL_SIGN_MARKER} {CLASSICAL_SIGN_NOTE}")
    if any(candidate.is_baseline for candidate in candidates):
        notes.append(_BASELINE_WARNING)
    return notes + _list_reasons(candidates)


def list_assumptions(result: Estimate, candidates: Sequence[Candidate]) -> list[str]:
    notes = []
    if any(c.at_shots and c.at_shots.calibration.shots for c in candidates):
        notes.append(
            "Calibration runs once for the data set, and counts toward its shots, time and price."
        )
    if any(c.analysis and c.analysis.method is ForecastMethod.EXTRAPOLATED for c in candidates):
        notes.append(_EXTRAPOLATED_NOTE)
    listed = {CLASSICAL_SIGN_NOTE, BASELINE_NOTE, *(n for c in candidates for n in c.device.notes)}
    notes += [note for c in candidates for note in c.plan.notes if note not in listed][:1]
    cost_models = [comparison.cost_model for comparison in result.comparisons]
    return [*notes, FIDELITY_NOTE, *collect_device_notes(cost_models)]


def _list_reasons(candidates: Iterable[Candidate]) -> list[str]:
    names_by_reason = collections.defaultdict[str, dict[str, None]](dict)
    for candidate in candidates:
        if reason := candidate.reason or (candidate.forecast is None and _UNAVAILABLE_REASON):
            names_by_reason[reason][labels.format_name(candidate)] = None
    return [f"{', '.join(names)}: {reason}" for reason, names in names_by_reason.items()]
