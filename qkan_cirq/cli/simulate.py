import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import qkan_cirq
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from resource_estimator.reporting.document import Document, Format

if TYPE_CHECKING:
    from qkan_cirq import Network, NoiseAdvice, Predictions

# Importing Cirq and compiling take seconds, so data of this size gets a progress bar before them.
_IMMEDIATE_PROGRESS_CELL_COUNT = 5_000


def run_simulate(
    model: options.ModelArgument,
    data: options.DataArgument,
    *,
    target: options.TargetOption = None,
    execution: options.ExecutionOptions,
    engine: options.EngineOption = options.Engine.AUTO,
    budget: Annotated[
        bool, Option("--budget", help="Also report the error from shots and each noise source.")
    ] = False,
    seed: options.SeedOption = None,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Simulate a model's circuits under a device's noise, and compare with the ideal values."""
    arguments = execution.build_arguments()
    network = qkan_cirq.load_model(model)
    rows = qkan_cirq.load_data(data, network)
    targets = qkan_cirq.load_targets(data, network, target) if target else None
    is_large = rows.size >= _IMMEDIATE_PROGRESS_CELL_COUNT
    with open_progress_bar("circuits", is_immediate=is_large) as bar:
        from qkan_cirq.reports.predictions import build_predictions_document

        arguments["device"] = execution.load_device()
        bar.total = _count_circuits(network, len(rows), engine, arguments)
        # The budget runs first, because it has the lower qubit limit.
        error_budget = qkan_cirq.error_budget(network, rows, **arguments) if budget else None
        result = qkan_cirq.simulate(
            network,
            rows,
            targets=targets,
            engine=engine,
            seed=seed,
            progress=bar.update,
            **arguments,
        )
    return build_predictions_document(result, error_budget, advice=diagnose_result(result, format))


def _count_circuits(network: Network, row_count: int, engine: str, arguments: Any) -> int:
    """Includes twirls and calibration circuits."""
    from qkan_cirq.backends.simulator import SimulatorBackend
    from qkan_cirq.estimation.run_cost import estimate_layer_costs
    from qkan_cirq.execution.config import ExecutionConfig
    from qkan_cirq.execution.planning import plan_network
    from resource_estimator.costs.cost_model import CostModel

    plan = plan_network(network, ExecutionConfig.from_options(**arguments), row_count)
    plan.validate_sizes(SimulatorBackend(engine))
    costs = estimate_layer_costs(plan, CostModel(plan.config.device), row_count)
    return round(sum(cost.executions for cost in costs))


def diagnose_result(result: Predictions | None, format: Format) -> NoiseAdvice | None:
    """CSV has no room for the advice, so it goes to stderr."""
    from qkan_cirq.reports.predictions import format_advice

    advice = qkan_cirq.diagnose_noise(result) if result else None
    if advice and format is Format.CSV:
        print(format_advice(advice), file=sys.stderr)
    return advice
