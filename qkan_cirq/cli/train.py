import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import attrs
from typer import Argument, Option

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.cli.run import (
    PROVIDER_HELP,
    ProviderOptions,
    cancel_jobs,
    report_jobs,
    select_device,
)
from qkan_cirq.cli.train_options import ModelOptions, OptimizerOptions
from qkan_cirq.jobs.choices import ProviderName
from resource_estimator.reporting.document import Document, Figure, Format

if TYPE_CHECKING:
    from qkan_cirq.training.result import Training

_ABOUT_KEYS = ("device", "sign", "strategy", "readout", "prep", "group", "steps", "scores")


def run_train(
    data: Annotated[
        Path, Argument(metavar="DATA", help="Features and targets: CSV, Excel or Parquet.")
    ],
    *,
    target: Annotated[
        list[str], Option(metavar="COLUMN", help="Target column; repeatable for regression.")
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    model_options: ModelOptions,
    optimizer: OptimizerOptions,
    holdout: Annotated[
        float, Option(metavar="FRACTION", help="Rows held out for the final scores.")
    ] = 0.2,
    holdout_out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the held-out rows, unchanged, as CSV.")
    ] = None,
    execution: options.ExecutionOptions,
    provider: Annotated[
        ProviderName | None, Option(case_sensitive=False, help=PROVIDER_HELP)
    ] = None,
    jobs: ProviderOptions,
    engine: options.EngineOption = options.Engine.AUTO,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Plot the loss and the edge functions: PNG, SVG or PDF."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace existing output files.")
    ] = False,
    seed: options.SeedOption = None,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Train a model on a table, under shots and device noise, or with --shots 0 on exact sums.

    Progress is saved in MODEL.checkpoint. After an interruption the same command resumes.
    """
    from qkan_cirq.reports.jobs import add_run_summary, build_pending_report
    from qkan_cirq.reports.training import build_training_document
    from qkan_cirq.training.checkpoint import lock_output
    from qkan_cirq.training.dataset import check_csv_path

    settings, checkpoint = optimizer.build_settings(), Path(f"{out}.checkpoint")
    run_options: dict[str, Any] = execution.build_arguments() | {"engine": engine, "seed": seed}
    if jobs.cancel:
        if provider is None:
            raise InputError("--cancel requires --provider.")
        return cancel_jobs(checkpoint, provider, select_device(provider, execution))
    reporter = (
        report_jobs(Path(f"{checkpoint}.jobs")) if provider else _report_resumption(checkpoint)
    )
    outputs = [path for path in (out, plot, holdout_out) if path is not None]
    if plot is not None:
        from resource_estimator.reporting.plots import save_figure, validate_plot_path

        validate_plot_path(plot)
    if holdout_out is not None:
        check_csv_path(holdout_out)
    with lock_output(out), reporter:
        check_outputs(data, outputs, overwrite)
        model, dataset = model_options.load_model_and_data(data, target)
        training, held_out = dataset.split(holdout)
        if holdout_out is not None and not len(held_out.data):
            raise InputError(f"--holdout {holdout} leaves no row for --holdout-out. Increase it.")
        if provider is not None:
            run_options["device"] = select_device(provider, execution)
        # Loading even the default device imports Cirq, which exact training does not need.
        elif execution.device is not None or execution.noise != options.NoiseOptions():
            run_options["device"] = execution.load_device()
        if checkpoint.exists():
            print(f"Resuming from {checkpoint}.", file=sys.stderr)
        with open_progress_bar("steps", settings.steps) as bar:

            def report_step(step_count: int, loss: float) -> None:
                bar.set_postfix_str(f"loss {loss:.3g}", refresh=False)
                bar.update(step_count - bar.n)

            try:
                result = qkan_cirq.train(
                    model,
                    training.data,
                    training.targets,
                    settings=settings,
                    degree=model_options.degree if model_options.start else None,
                    provider=provider,
                    checkpoint=checkpoint,
                    progress=report_step,
                    **run_options | jobs.build_arguments(),
                )
            except qkan_cirq.JobsPendingError as error:
                return build_pending_report(error)
        scored, measured = held_out if len(held_out.data) else training, None
        if result.scheme is not None and provider is None:
            run_options |= {"scheme": result.scheme, "device": result.device}
            with open_progress_bar("circuits") as bar:
                measured = qkan_cirq.simulate(
                    result.network, scored.data, progress=bar.update, **run_options
                )
        check_outputs(data, outputs, overwrite)  # Another program may have written them since.
        if plot is not None:  # Before the model, so that a failure can resume from the checkpoint.
            plot_notes = save_figure(qkan_cirq.training_figure(result), plot)
            result = attrs.evolve(result, notes=(*result.notes, *plot_notes))
        if holdout_out is not None:
            held_out.save_rows(holdout_out)
        figures = [_render_figure(result)] if format is Format.HTML else []
        document = build_training_document(
            result, training, scored, measured, model_path=str(out), figures=figures
        )
        if result.run is not None:
            document = add_run_summary(document, result.run)
        about: Any = {key: value for key, value in document.data.items() if key in _ABOUT_KEYS}
        qkan_cirq.save_model(result.network, out, about=about)
        checkpoint.unlink(missing_ok=True)
    return document


@contextlib.contextmanager
def _report_resumption(checkpoint: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt, OSError:
        if checkpoint.exists():
            print(f"Stopped. The same command resumes from {checkpoint}.", file=sys.stderr)
        raise


def check_outputs(data: Path, paths: list[Path], overwrite: bool) -> None:
    if len({path.resolve() for path in (data, *paths)}) <= len(paths):
        raise InputError("The data and the output files must all be different files.")
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a directory. Specify a file.")
        if not path.resolve().parent.is_dir():
            raise InputError(f"Cannot write {path}: its directory does not exist.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")


def _render_figure(result: Training) -> Figure:
    from resource_estimator.reporting.plots import render_svg

    svg = render_svg(qkan_cirq.training_figure(result).axes[0])
    return Figure("The loss by step, and the learned edge functions.", svg)
