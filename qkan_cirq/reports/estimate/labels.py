"""The candidates that a report shows first, and their names."""

from typing import NamedTuple

from qkan_cirq.estimation.candidates import Candidate
from qkan_cirq.estimation.comparison import Estimate
from qkan_cirq.model.network import Network
from qkan_cirq.scheme import Prep, Readout

BASELINE_LABEL = "baseline without entanglement"
BASELINE_MARKER = "†"
CLASSICAL_SIGN_MARKER = "*"


class Entry(NamedTuple):
    """A row of the first table, and a curve of the first plot."""

    label: str
    candidate: Candidate
    is_recommended: bool


def list_entries(result: Estimate) -> list[Entry]:
    """Lists the best plan and the references on the recommended device, then each other's best."""
    main, best = result.main_comparison, result.featured
    candidates = [best, *(each for each in main.references if each.options != best.options)]
    candidates += [each.featured for each in result.comparisons if each is not main]
    reference_options = {format_label(each): each.options for each in main.references}
    entries = []
    for candidate in candidates:
        label = format_label(candidate)
        if reference_options.get(label, candidate.options) != candidate.options:
            label += " (tuned)"
        entries.append(Entry(label, candidate, candidate is best and result.advice is not None))
    return entries


def format_name(candidate: Candidate) -> str:
    """Returns the strategy, with the settings that differ from their defaults."""
    scheme = candidate.scheme
    settings = [
        scheme.readout is not Readout.HADAMARD and scheme.readout,
        scheme.prep is not Prep.MOTTONEN and scheme.prep,
        scheme.group and f"group {scheme.group}",
        scheme.pack and f"pack {scheme.pack}",
        candidate.mitigate and "mitigated",
    ]
    text = ", ".join(setting for setting in settings if setting)
    return format_label(candidate) + (f" ({text})" if text else "")


def format_shape(network: Network) -> str:
    return ",".join(map(str, network.shape))


def format_label(candidate: Candidate) -> str:
    scheme = candidate.scheme
    marker = CLASSICAL_SIGN_MARKER if scheme.readout.classical_sign else ""
    return scheme.strategy + (BASELINE_MARKER if candidate.is_baseline else marker)
