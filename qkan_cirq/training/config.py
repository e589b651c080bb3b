"""The configuration of a training run: the architecture and the optimizer's settings."""

import math
from collections.abc import Iterable
from numbers import Integral

import attrs
from attrs.converters import optional

from noise_models.errors import InputError
from qkan_cirq.validators import convert_integral_float, require_number, validate_count
from resource_estimator.choice import Choice

_is_positive = require_number("a number > 0", lambda value: value > 0)
_is_nonnegative = require_number("a number >= 0", lambda value: value >= 0)


class Task(Choice):
    REGRESS = "regress"
    CLASSIFY = "classify"


class Gradient(Choice):
    CHAIN = "chain"
    SPSA = "spsa"
    SHIFT = "shift"
    CENTRAL = "central"


class Loss(Choice):
    MSE = "mse"
    CROSS_ENTROPY = "cross-entropy"


class Schedule(Choice):
    COSINE = "cosine"
    CONSTANT = "constant"


def _convert_widths(hidden: int | Iterable[int] | None) -> tuple[int, ...] | None:
    if hidden is None:
        return None
    widths: tuple[int, ...] = tuple(
        map(convert_integral_float, hidden if isinstance(hidden, Iterable) else [hidden])
    )
    if widths == (0,):
        return ()
    if not all(isinstance(width, Integral) and width >= 1 for width in widths):
        raise InputError(f"`hidden` must be 0, or one or more integers >= 1, got {hidden!r}.")
    return widths


def _convert_names(names: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if names is None else tuple(names)


@attrs.frozen(kw_only=True)
class Architecture:
    """The form of a new network. The data determine its inputs, outputs and ranges.

    Attributes:
        hidden: The width of each hidden layer, or 0 for none. The default is one layer of 4
            nodes, plus 2 for each output past the fourth, up to 32.
        degree: Chebyshev degree of every edge.
        task: `regress` or `classify`. By default text targets are classified.
        pca: If set, this many principal components of the range-scaled features are the inputs.
        features: Names of the data columns. By default those of a DataFrame, or `x1`, `x2`, ...
        target_names: Names of the target columns, for formulas and plots.
    """

    hidden: tuple[int, ...] | None = attrs.field(default=None, converter=_convert_widths)
    degree: int = attrs.field(
        default=3,
        converter=convert_integral_float,
        validator=require_number("an integer >= 0", lambda value: value >= 0 and value % 1 == 0),
    )
    task: Task | None = attrs.field(default=None, converter=optional(Task))
    pca: int | None = attrs.field(
        default=None, converter=convert_integral_float, validator=validate_count
    )
    features: tuple[str, ...] | None = attrs.field(default=None, converter=_convert_names)
    target_names: tuple[str, ...] | None = attrs.field(default=None, converter=_convert_names)


@attrs.frozen(kw_only=True)
class Settings:
    """The optimizer's settings.

    Attributes:
        steps: Number of Adam steps.
        batch_size: Maximum number of rows in one step; `None` uses all rows.
        learning_rate: Adam's peak learning rate.
        schedule: `cosine` decays the learning rate to zero; `constant` keeps it.
        gradient: `chain` (the chain rule on one measured pass), `spsa`, `shift` or `central`.
        loss: `mse` or `cross-entropy`; by default cross-entropy for a classifier.
        difference_step: Perturbation of `central` and `spsa`; 0.05 with shots, else 1e-5.
        smoothing: Weight of the roughness penalty `sum(((k - 1) * c[k])**2 for k >= 2)`. It is
            multiplied by the current loss and divided by the row count.
        weight_decay: Weight of the L2 penalty. By default cross-validation selects it.
        patience: Stops early after this many validation passes without a new lowest loss.
        keep_zeros: Keeps the zero coefficients of a starting network at zero, so that a pruned
            network stays pruned. By default they are trained, and a note says so.
        refine: Converges a regressor by L-BFGS after Adam. It applies to exact sums with no device,
            at least 500 steps, no `patience`, no weight decay and 3 rows for each parameter.
        paper_protocol: Uses the targets as they are, allows any difference step, and omits the
            shot-noise term of the gradient.
    """

    steps: int = attrs.field(
        default=500, converter=convert_integral_float, validator=validate_count
    )
    batch_size: int | None = attrs.field(
        default=64, converter=convert_integral_float, validator=validate_count
    )
    learning_rate: float = attrs.field(default=0.03, validator=_is_positive)
    schedule: Schedule = attrs.field(default=Schedule.COSINE, converter=Schedule)
    gradient: Gradient = attrs.field(default=Gradient.CHAIN, converter=Gradient)
    loss: Loss | None = attrs.field(default=None, converter=optional(Loss))
    difference_step: float | None = attrs.field(default=None, validator=_is_positive)
    smoothing: float = attrs.field(default=15.0, validator=_is_nonnegative)
    weight_decay: float | None = attrs.field(default=None, validator=_is_nonnegative)
    patience: int | None = attrs.field(
        default=None, converter=convert_integral_float, validator=validate_count
    )
    keep_zeros: bool = False
    refine: bool = True
    paper_protocol: bool = False

    def get_difference_step(self, is_sampled: bool) -> float:
        """Returns `difference_step` or its default, which exceeds shot noise if `is_sampled`."""
        return self.difference_step or (0.05 if is_sampled else 1e-5)

    def get_learning_rate(self, step: int) -> float:
        """Returns the learning rate at the zero-based index `step`."""
        if self.schedule is Schedule.CONSTANT:
            return self.learning_rate
        return self.learning_rate * (1 + math.cos(math.pi * step / self.steps)) / 2


DEFAULT_SETTINGS = Settings()
DEFAULT_PRUNING_TOLERANCE = 0.005

# Start from `Network.random(shape, degree)`, which has the paper's weights, scale and shift.
PAPER_PROTOCOL = Settings(
    steps=20,
    batch_size=None,
    learning_rate=0.05,
    schedule=Schedule.CONSTANT,
    gradient=Gradient.CENTRAL,
    loss=Loss.MSE,
    difference_step=1e-5,
    smoothing=0.0,
    weight_decay=0.0,
    refine=False,
    paper_protocol=True,
)
