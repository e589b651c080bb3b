from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.cli.train import check_outputs
from qkan_cirq.training.config import DEFAULT_PRUNING_TOLERANCE
from resource_estimator.reporting.document import Document, Format

_ABOUT_KEYS = ("tolerance", "before", "after")


def run_prune(
    model: options.ModelArgument,
    data: Annotated[Path, Argument(metavar="DATA", help="Features and targets, as for train.")],
    *,
    target: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Target column, repeatable; by default the model's."),
    ] = None,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    tolerance: Annotated[
        float, Option(metavar="LOSS", help="Validation accuracy (as a fraction) or R² to give up.")
    ] = DEFAULT_PRUNING_TOLERANCE,
    holdout: Annotated[
        float, Option(metavar="FRACTION", help="Validation rows; use the value that train had.")
    ] = 0.2,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing model.")] = False,
    seed: options.SeedOption = None,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Remove terms, edges, nodes and features from a model, and refit it to need fewer shots."""
    from qkan_cirq.training.checkpoint import lock_output

    with lock_output(out):
        check_outputs(data, [out], overwrite)
        network = qkan_cirq.load_model(model)
        if not (targets := target or network.target_names):
            raise InputError(f"{model} does not name its target column. Add --target.")
        dataset = qkan_cirq.load_dataset(data, targets, network=network)
        training, held_out = dataset.split(holdout)
        if not len(held_out.data):
            raise InputError(f"--holdout {holdout} leaves no row for validation. Increase it.")
        with open_progress_bar("round(s)") as bar:
            result = qkan_cirq.prune(
                network,
                training.data,
                training.targets,
                tolerance=tolerance,
                validation=(held_out.data, held_out.targets),
                seed=seed,
                progress=bar.update,
            )
        from qkan_cirq.reports.pruning import build_pruning_document

        document = build_pruning_document(result, str(out), dataset.notes)
        check_outputs(data, [out], overwrite)  # Another program may have written it since.
        about: Any = {"pruning": {key: document.data[key] for key in _ABOUT_KEYS}}
        qkan_cirq.save_model(result.network, out, about=about)
    return document
