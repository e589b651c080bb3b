"""The numeric steps between encoded features and a network's inputs."""

from collections.abc import Mapping

import attrs
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats


@attrs.frozen(eq=False)
class Projection:
    """A linear map, such as PCA: `mean[feature]` and `components[input, feature]`."""

    mean: Floats
    components: Floats

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) @ self.components.T


@attrs.frozen
class FeatureTransform:
    """Clips a feature to `[low, high]`; if `width` > 0, then `asinh((x - origin) / width)`."""

    low: float
    high: float
    origin: float = 0.0
    width: float = attrs.field(default=0.0, validator=attrs.validators.ge(0))

    def __attrs_post_init__(self) -> None:
        if not (self.low <= self.high and np.isfinite(attrs.astuple(self)).all()):
            raise InputError(f"{self} must have finite fields and low <= high.")

    def apply(self, values: Floats) -> Floats:
        clipped = np.clip(values, self.low, self.high)
        return np.arcsinh((clipped - self.origin) / self.width) if self.width else clipped

    def invert(self, values: Floats) -> Floats:
        return self.origin + self.width * np.sinh(values) if self.width else values


@attrs.frozen
class TanhTransform:
    """Applies `tanh` to a feature, without clipping, as ChebyKAN does."""

    def apply(self, values: Floats) -> Floats:
        return np.tanh(values)

    def invert(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.arctanh(values)


type Transform = FeatureTransform | TanhTransform


@attrs.frozen(kw_only=True)
class EncodedFeature:
    """One numeric column of the encoded data: an input, unless a projection follows.

    Attributes:
        feature: The name of the raw column.
        feature_index: Its index in `Network.features`.
        category: If set, the value is 1 where the cell equals it, and otherwise 0.
        fill_value: Replaces a gap in the raw column.
        transform: Applied to a numeric value.
    """

    feature: str
    feature_index: int
    category: str | None
    fill_value: float | str | None
    transform: Transform | None

    @property
    def name(self) -> str:
        """The feature's name, or `feature=category`."""
        return self.feature if self.category is None else f"{self.feature}={self.category}"


def apply_transforms(values: Floats, transforms: Mapping[int, Transform]) -> Floats:
    """Transforms the columns of `values[row, column]` whose indices are keys of `transforms`."""
    transformed = values.copy() if transforms else values
    for index, transform in transforms.items():
        transformed[:, index] = transform.apply(values[:, index])
    return transformed


def format_clipping_note(counts: Mapping[str, int], subject: str = "Input") -> list[str]:
    return _format_counts(f"{subject} values outside the model's range, and clipped to it", counts)


def format_filling_note(counts: Mapping[str, int], subject: str = "Input") -> list[str]:
    return _format_counts(f"{subject} gaps filled with the model's stored values", counts)


def _format_counts(title: str, counts: Mapping[str, int]) -> list[str]:
    by_column = ", ".join(f"{count:,} in {name!r}" for name, count in counts.items())
    return [f"{title}: {sum(counts.values()):,} ({by_column:.500})."] if counts else []
