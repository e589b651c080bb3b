"""Human-readable numbers, durations and costs, and the notes that accompany them."""

import collections
from collections.abc import Sequence

from resource_estimator.costs.cost_model import Cost, CostModel, Prices
from resource_estimator.reporting.document import Cell
from resource_estimator.resources import Resources

_SECONDS_PER_UNIT = {
    "years": 31_557_600.0,
    "days": 86_400.0,
    "h": 3600.0,
    "min": 60.0,
    "s": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}

FIDELITY_NOTE = (
    "CNOTs are counted before routing, native gates after it. Fidelity is the probability that "
    "no gate, idle period or readout of a shot has an error."
)


def format_number(value: float) -> str:
    """Formats three significant digits, or all digits of a larger integer part."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:.3g}"


def format_duration(seconds: float) -> str:
    unit = next((unit for unit, size in _SECONDS_PER_UNIT.items() if seconds >= size), "s")
    return f"{format_number(seconds / _SECONDS_PER_UNIT[unit])} {unit}"


def format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def format_price(usd: float) -> str:
    return format_number(usd) if 0 < usd < 0.1 or usd >= 1000 else f"{usd:.2f}"


def format_cost(cost: Cost) -> str:
    price = "" if cost.usd is None else f" and {format_price(cost.usd)} USD"
    counts = f"{format_count(cost.executions, 'execution')} and {format_count(cost.jobs, 'job')}"
    return f"{format_duration(cost.seconds)}{price} in {counts}"


def build_cost_cells(cost: Cost | None, has_price: bool) -> dict[str, Cell]:
    cells: dict[str, Cell] = {"time": cost and format_duration(cost.seconds)}
    if has_price:
        cells["price\n(USD)"] = None if cost is None or cost.usd is None else format_price(cost.usd)
    return cells


def build_circuit_cells(resources: Resources | None) -> dict[str, Cell]:
    """Returns all metrics except the qubit count; empty cells if the circuit does not fit."""
    names = "CNOTs", "2q\ngates", "1q\ngates", "depth", "duration", "fidelity"
    if resources is None:
        return dict.fromkeys(names)
    gates = resources.cnots, resources.two_qubit_gates, resources.one_qubit_gates
    texts = format_duration(resources.duration_ns / 1e9), format_number(resources.fidelity)
    cells: tuple[Cell, ...] = (*gates, resources.depth, *texts)
    return dict(zip(names, cells, strict=True))


def collect_device_notes(cost_models: Sequence[CostModel]) -> list[str]:
    """Lists the assumptions about each device, merging those that several share."""
    names = collections.defaultdict(list)
    for cost_model in cost_models:
        for note in (*_list_cost_notes(cost_model), *cost_model.device.notes):
            names[note].append(cost_model.device.name)
    return [f"{', '.join(devices)}: {note}" for note, devices in names.items()]


def _list_cost_notes(cost_model: CostModel) -> list[str]:
    service, delay_ns = cost_model.service, cost_model.repetition_delay_ns
    overheads = {"job": service.job_overhead_ns, "execution": cost_model.latency_ns}
    times = [f"{format_duration(ns / 1e9)} per {unit}" for unit, ns in overheads.items() if ns]
    if service.provider == "google":
        times.append(f"the setup{' and shot rate' * (delay_ns is None)} of Google's 2021 model")
    if delay_ns is not None:
        article = "an assumed" if service.repetition_delay_ns is None else "a"
        times.append(f"{article} repetition delay of {format_duration(delay_ns / 1e9)} per shot")
    notes = [f"Times include {' and '.join(times)}, but no queue."]

    prices = {
        "job": service.usd_per_job,
        "execution": service.usd_per_execution,
        "shot": service.usd_per_shot,
        "second": service.usd_per_second,
    }
    if rates := [f"{usd:g} USD per {unit}" for unit, usd in prices.items() if usd is not None]:
        source = f"rates of {service.rates_date}" if service.rates_date else "undated rates"
        source += ", with overrides" * (cost_model.prices != Prices())
        notes.append(f"Prices are {' and '.join(rates)} ({source}).")
    if (service.min_shots or 1) > 1:
        notes.append(f"An execution is sent and priced with at least {service.min_shots:,} shots.")
    if service.max_shots:
        notes.append(f"An execution of more than {service.max_shots:,} shots is sent in parts.")
    return notes
