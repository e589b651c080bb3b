"""A Chebyshev Kolmogorov-Arnold network, and its exact forward pass."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.model.feature_encoder import (
    Categories,
    FeatureEncoder,
    RawData,
    list_default_features,
)
from qkan_cirq.model.forward import compute_exact_sums, run_forward_pass
from qkan_cirq.model.preprocessing import (
    EncodedFeature,
    FeatureTransform,
    Projection,
    Transform,
    apply_transforms,
    format_clipping_note,
    format_filling_note,
)
from qkan_cirq.model.validation import (
    Label,
    check_network_size,
    freeze_array,
    freeze_input_range,
    freeze_layers,
    freeze_names,
)


@attrs.frozen(eq=False, init=False)
class Network:
    """The weights of a network, and the preprocessing that maps raw data to its inputs.

    Attributes:
        coefficients: One array `[node, input, k]` per layer; `k` is the Chebyshev order.
        scale: `[output]`, by default 1. The outputs are `scale * sum + shift`.
        shift: `[output]`, by default 0.
        input_range: `[input, 2]`, by default [-1, 1]. It is mapped linearly to [-1, 1], and
            values outside it are clipped.
        features: Names of the data columns, by default `x1`, `x2`, ...
        fill_values: The value that replaces a gap, by feature index. Other gaps are errors.
        categories: The levels and indicators of each categorical feature, by feature index.
        transforms: Clipping and tail compression, or `tanh`, by index of a numeric feature.
        projection: A linear map from `encoded_features` to inputs, applied before `input_range`.
        labels: A classifier's classes: one per output, or two for a single output, where a
            positive output selects the second. They are texts, numbers or booleans.
        target_names: The names of the target columns, if known.

    Raises:
        InputError: If the shapes are inconsistent, a value is not finite or a name is repeated.
    """

    coefficients: tuple[Floats, ...]
    scale: Floats
    shift: Floats
    input_range: Floats
    features: tuple[str, ...]
    fill_values: Mapping[int, float | str]
    categories: Mapping[int, Categories]
    transforms: Mapping[int, Transform]
    projection: Projection | None
    labels: tuple[Label, ...] | None
    target_names: tuple[str, ...] | None

    def __init__(
        self,
        coefficients: Iterable[ArrayLike],
        *,
        scale: ArrayLike | None = None,
        shift: ArrayLike | None = None,
        input_range: ArrayLike | None = None,
        features: Sequence[str] | None = None,
        fill_values: Mapping[int, float | str] | None = None,
        categories: Mapping[int, Categories] | None = None,
        transforms: Mapping[int, Transform] | None = None,
        projection: Projection | None = None,
        labels: Sequence[Label] | None = None,
        target_names: Sequence[str] | None = None,
    ) -> None:
        layers, transforms = freeze_layers(coefficients), dict(transforms or {})
        input_count, output_count = layers[0].shape[1], len(layers[-1])
        encoded_count = input_count if projection is None else np.size(projection.mean)
        if projection is not None:
            axes = {"input": input_count, "feature": encoded_count}
            projection = Projection(
                freeze_array(projection.mean, "projection.mean", feature=encoded_count),
                freeze_array(projection.components, "projection.components", **axes),
            )
        categories = dict(categories or {})
        feature_count = encoded_count - sum(len(c.indicators) - 1 for c in categories.values())
        if features is None:
            features = list_default_features(feature_count)
        features = freeze_names(features, "features", feature_count)
        encoder = FeatureEncoder(features, categories, dict(fill_values or {}))
        if invalid := transforms.keys() - (range(feature_count) - categories.keys()):
            raise InputError(
                f"transforms must have keys below {feature_count} that are not in categories, "
                f"got {invalid}."
            )
        if input_range is None:
            input_range = [(-1, 1)] * input_count
        if target_names is not None:
            target_count = output_count if labels is None else 1
            target_names = freeze_names(target_names, "target_names", target_count)
        ones = np.ones(output_count)
        self.__attrs_init__(
            layers,
            freeze_array(ones if scale is None else scale, "scale", output=output_count),
            freeze_array(0 * ones if shift is None else shift, "shift", output=output_count),
            freeze_input_range(input_range, input_count),
            features,
            encoder.fill_values,
            categories,
            transforms,
            projection,
            None if labels is None else freeze_names(labels, "labels", max(output_count, 2)),
            target_names,
        )

    @classmethod
    def random(
        cls,
        shape: Sequence[int],
        degree: int,
        *,
        bound: float = 1.0,
        seed: int | np.random.Generator | None = None,
    ) -> Network:
        """Returns a network with random coefficients and default preprocessing.

        Args:
            shape: The input count, then the node count of each layer.
            degree: Chebyshev degree of every edge.
            bound: Coefficients are uniform in `[-bound, bound]`.
            seed: Source of randomness.
        """
        check_network_size(shape, degree)
        rng = np.random.default_rng(seed)
        return cls(
            rng.uniform(-bound, bound, (node_count, fan_in, degree + 1))
            for fan_in, node_count in itertools.pairwise(shape)
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The input count, then the node count of each layer."""
        return (self.coefficients[0].shape[1], *(len(layer) for layer in self.coefficients))

    @property
    def degree(self) -> int:
        """The Chebyshev degree of every edge."""
        return self.coefficients[0].shape[2] - 1

    @property
    def encoder(self) -> FeatureEncoder:
        """Reads raw data, fills its gaps and encodes its categories."""
        return FeatureEncoder(self.features, self.categories, self.fill_values)

    @property
    def encoded_features(self) -> tuple[EncodedFeature, ...]:
        """The origin of each input or, with a `projection`, of each column that it projects."""
        return tuple(
            EncodedFeature(
                feature=self.features[index],
                feature_index=index,
                category=category,
                fill_value=self.fill_values.get(index),
                transform=self.transforms.get(index),
            )
            for index, category in self.encoder.list_columns()
        )

    def select_features(self, data: ArrayLike) -> RawData:
        """Returns the raw values `[row, feature]` in the order of `features`, with gaps filled.

        Args:
            data: An array `[row, feature]` or `[feature]`, or a table with named columns, such
                as a DataFrame. Named columns are matched by name, and extra ones are ignored. A
                network with the default names reads a table without any of them by position.

        Returns:
            Floats or, if the network has `categories`, objects: floats and texts.

        Raises:
            InputError: If a feature is missing or ambiguous, a value is not finite, a category is
                unknown, or a gap has no fill value.
        """
        return self.encoder.fill_gaps(self.encoder.read_data(data))

    def preprocess_data(self, data: ArrayLike) -> Floats:
        """Returns the inputs `[row, input]` in [-1, 1] for `data`."""
        return self.preprocess_values(self.encoder.read_data(data))[0]

    def count_clipped(self, data: ArrayLike) -> dict[str, int]:
        """Returns the nonzero counts of clipped cells of `data`, by feature or component name."""
        return self.preprocess_values(self.encoder.read_data(data))[1]

    def count_filled(self, data: ArrayLike) -> dict[str, int]:
        """Returns the nonzero counts of gaps in `data`, by feature name."""
        return self.encoder.count_gaps(self.encoder.read_data(data))

    def format_data_notes(self, data: ArrayLike, subject: str = "Input") -> list[str]:
        """Returns notes on the filled and clipped cells of `data`, starting with `subject`."""
        return [
            *format_filling_note(self.count_filled(data), subject),
            *format_clipping_note(self.count_clipped(data), subject),
        ]

    def preprocess_values(self, values: RawData) -> tuple[Floats, dict[str, int]]:
        """Returns the inputs and the clipped counts, for `values` from `encoder.read_data`."""
        encoder = self.encoder
        values = encoder.encode_values(values)
        indices = [index for index, _ in encoder.list_columns()]
        names = [self.features[index] for index in indices]
        transforms = {i: self.transforms[k] for i, k in enumerate(indices) if k in self.transforms}
        counts = collections.Counter[str]()
        for index, transform in transforms.items():
            if isinstance(transform, FeatureTransform):
                column = values[:, index]
                counts[names[index]] = int(
                    np.sum((column < transform.low) | (column > transform.high))
                )
        values = apply_transforms(values, transforms)
        if self.projection is not None:
            values = self.projection.apply(values)
            names = [f"component {index + 1}" for index in range(self.shape[0])]
        low, high = self.input_range.T
        # Rounding in a projection must not make the range's own end points count as clipped.
        tolerance = 1e-12 * np.abs(self.input_range).max(axis=1)
        is_clipped = (values < low - tolerance) | (values > high + tolerance)
        counts.update(dict(zip(names, is_clipped.sum(axis=0).tolist(), strict=True)))
        # A constant feature has an empty range, and maps to 0.
        half_span = np.where(high > low, high / 2 - low / 2, 1.0)
        centered = np.clip(values, low, high) - (low / 2 + high / 2)
        return np.clip(centered / half_span, -1.0, 1.0), dict(+counts)

    def drop_inputs(self, indices: Iterable[int]) -> Network:
        """Returns a network without some inputs, and without the features that only they use.

        Args:
            indices: Inputs of the first layer. Each of their edges is replaced by its constant
                term. With a `projection`, components are dropped, and all features remain.

        Raises:
            InputError: If an index is out of range, or no input would remain.
        """
        dropped, inputs = sorted(set(indices)), range(self.shape[0])
        if not set(dropped) < set(inputs):
            raise InputError(f"`indices` must be a proper subset of {inputs}, got {dropped}.")
        kept = np.delete(inputs, dropped)
        layer = self.coefficients[0][:, kept]
        layer[:, 0, 0] += self.coefficients[0][:, dropped, 0].sum(axis=1)
        weights: dict[str, Any] = {
            "coefficients": [layer, *self.coefficients[1:]],
            "input_range": self.input_range[kept],
        }
        if self.projection is not None:
            projection = Projection(self.projection.mean, self.projection.components[kept])
            return attrs.evolve(self, **weights, projection=projection)
        columns, indicators = self.encoder.list_columns(), collections.defaultdict(list)
        for index, category in (columns[i] for i in kept):
            indicators[index].append(category)

        def reindex[Value](values: Mapping[int, Value]) -> dict[int, Value]:
            return {new: values[old] for new, old in enumerate(indicators) if old in values}

        categories = {
            index: Categories(each.levels, indicators.get(index, ()))
            for index, each in self.categories.items()
        }
        return attrs.evolve(
            self,
            **weights,
            features=[self.features[index] for index in indicators],
            fill_values=reindex(self.fill_values),
            categories=reindex(categories),
            transforms=reindex(self.transforms),
        )

    def scale_outputs(self, last_sums: Floats) -> Floats:
        """Returns `scale * last_sums + shift` for the last layer's sums `[row, output]`."""
        return self.scale * last_sums + self.shift

    def predict(self, data: ArrayLike) -> Floats:
        """Computes the exact forward pass.

        Args:
            data: `[row, feature]` in the user's units; see `select_features`.

        Returns:
            `[row, output]`, in the targets' units; logits for a classifier.
        """
        return self.compute_exact_outputs(self.preprocess_data(data))

    def compute_exact_outputs(self, inputs: Floats) -> Floats:
        """As `predict`, for the first layer's inputs `[row, input]` in [-1, 1]."""
        sums = run_forward_pass(self.coefficients, inputs, compute_exact_sums)
        return self.scale_outputs(sums[-1].value)

    def classes(self, outputs: Floats) -> list[Label]:
        """Returns the label that each row of a classifier's `outputs[row, output]` selects.

        Raises:
            InputError: If the network has no labels.
        """
        if self.labels is None:
            raise InputError("This network has no labels, so it is not a classifier.")
        indices = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0
        return [self.labels[int(index)] for index in indices]


def validate_network(network: object) -> Network:
    if not isinstance(network, Network):
        raise InputError(
            f"`network` must be a Network, got {type(network).__name__}. Pass load_model(path), "
            "a Training's .network or a fitted estimator's .network_."
        )
    return network
