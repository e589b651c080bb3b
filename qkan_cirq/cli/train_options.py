"""Option groups of the `train` command."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import attrs
from typer import Option

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.cli.parsing import parse_integers
from qkan_cirq.training.config import (
    DEFAULT_SETTINGS,
    Architecture,
    Gradient,
    Loss,
    Schedule,
    Settings,
    Task,
)

if TYPE_CHECKING:
    from qkan_cirq.model.network import Network
    from qkan_cirq.training.dataset import Dataset


@dataclasses.dataclass(frozen=True)
class ModelOptions:
    hidden: Annotated[
        str | None,
        Option(
            metavar="N[,N...]",
            help="Width of each hidden layer; 0 for none. Default: 4 or more.",
        ),
    ] = None
    degree: Annotated[
        int | None,
        Option(
            metavar="D", help="Chebyshev degree of each edge; default 3. May raise that of --start."
        ),
    ] = None
    task: Annotated[
        Task | None,
        Option(case_sensitive=False, help="By default classify if the target holds text."),
    ] = None
    feature: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Use only this feature; repeatable. Default: all others."),
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Exclude this column; repeatable.")
    ] = None
    pca: Annotated[
        int | None, Option(metavar="N", help="Reduce the features to N principal components.")
    ] = None
    start: Annotated[
        Path | None, Option(metavar="MODEL", help="Initialize from this model, not at random.")
    ] = None

    def load_model_and_data(
        self, path: Path, targets: list[str]
    ) -> tuple[Architecture | Network, Dataset]:
        from qkan_cirq.training.dataset import load_dataset
        from resource_estimator.io.table_layout import normalize_column_name

        sizes = self._parse_sizes()
        if self.start is None:
            dataset = load_dataset(
                path, targets, task=self.task, features=self.feature, ignore=self.ignore or ()
            )
            model = Architecture(**sizes, task=dataset.task, features=dataset.features)
            return attrs.evolve(model, target_names=dataset.target_names), dataset
        network = qkan_cirq.load_model(self.start)
        task = Task.REGRESS if network.labels is None else Task.CLASSIFY
        stored = {
            "hidden": network.shape[1:-1],
            "pca": network.projection and network.shape[0],
            "task": task,
            "feature": list(network.features),
        }
        sizes.pop("degree", None)  # `train` raises it.
        for name, provided in (sizes | {"task": self.task, "feature": self.feature}).items():
            if provided is not None and provided != stored[name]:
                raise InputError(
                    f"{self.start} has {name} {stored[name]}, not {provided}. A warm start keeps "
                    f"the architecture; omit --{name} or --start."
                )
        ignored = {normalize_column_name(name) for name in self.ignore or ()}
        if required := [
            name for name in network.features if normalize_column_name(name) in ignored
        ]:
            raise InputError(f"{self.start} needs the feature {required[0]!r}. Omit --ignore.")
        dataset = load_dataset(path, targets, network=network)
        if network.target_names:  # A model from a version 1 file stays in that version.
            network = attrs.evolve(network, target_names=dataset.target_names)
        return network, dataset

    def _parse_sizes(self) -> dict[str, Any]:
        hidden = None
        if self.hidden is not None:
            hidden = Architecture(hidden=parse_integers(self.hidden, "--hidden")).hidden
        sizes = {"hidden": hidden, "degree": self.degree, "pca": self.pca}
        return {name: size for name, size in sizes.items() if size is not None}


@dataclasses.dataclass(frozen=True)
class OptimizerOptions:
    steps: Annotated[int, Option(metavar="N", help="Adam steps.")] = DEFAULT_SETTINGS.steps
    batch_size: Annotated[int | None, Option(metavar="N", help="Maximum rows per step.")] = (
        DEFAULT_SETTINGS.batch_size
    )
    learning_rate: Annotated[float, Option(metavar="R", help="Peak learning rate.")] = (
        DEFAULT_SETTINGS.learning_rate
    )
    schedule: Annotated[
        Schedule, Option(case_sensitive=False, help="cosine decays the rate to zero.")
    ] = DEFAULT_SETTINGS.schedule
    gradient: Annotated[
        Gradient,
        Option(
            case_sensitive=False,
            help="The chain rule on one measured pass; or, to compare, SPSA, the parameter-shift "
            "rule or central differences.",
        ),
    ] = DEFAULT_SETTINGS.gradient
    difference_step: Annotated[
        float | None, Option(metavar="H", help="For spsa and central; 0.05 with shots, else 1e-5.")
    ] = None
    loss: Annotated[
        Loss | None, Option(case_sensitive=False, help="By default cross-entropy for classes.")
    ] = None
    smoothing: Annotated[
        float, Option(metavar="S", help="Roughness penalty, scaled by the current loss.")
    ] = DEFAULT_SETTINGS.smoothing
    weight_decay: Annotated[
        float | None,
        Option(metavar="W", help="L2 penalty against overfitting. Default: by cross-validation."),
    ] = None
    patience: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Validate on a fifth of the training rows, stop after N passes without "
            "improvement, and keep the best weights.",
        ),
    ] = None
    keep_zeros: Annotated[
        bool, Option("--keep-zeros", help="With --start, keep a pruned model's zeros at zero.")
    ] = False
    refine: Annotated[
        bool, Option(help="With --shots 0 and no device, converge a regressor by L-BFGS.")
    ] = True

    def build_settings(self) -> Settings:
        return Settings(**dataclasses.asdict(self))
