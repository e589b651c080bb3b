"""The initial network for a data set: fitted preprocessing, labels and small random weights."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.model.feature_encoder import FeatureEncoder, RawData
from qkan_cirq.model.network import Network
from qkan_cirq.model.preprocessing import (
    Projection,
    apply_transforms,
)
from qkan_cirq.model.validation import check_network_size
from qkan_cirq.training.config import Architecture, Task
from qkan_cirq.training.outliers import fit_feature_transforms
from qkan_cirq.training.targets import (
    as_label_texts,
    as_numeric_targets,
    fit_standardization,
    list_class_labels,
)


def initialize_network(
    architecture: Architecture,
    encoder: FeatureEncoder,
    data: RawData,
    targets: ArrayLike,
    rng: np.random.Generator,
) -> Network:
    labels = scale = shift = projection = None
    if architecture.task is Task.CLASSIFY:
        labels = list_class_labels(targets)
        output_count = len(labels) if len(labels) > 2 else 1
        responses = (as_label_texts(targets)[:, None] == as_label_texts(labels)).astype(float)
    else:
        shift, scale = fit_standardization(as_numeric_targets(targets))
        output_count, responses = len(shift), as_numeric_targets(targets) / scale
    values, columns = encoder.encode_values(data), encoder.list_columns()
    transforms = fit_feature_transforms(values, responses)
    transforms = {i: each for i, each in transforms.items() if columns[i][1] is None}
    values = apply_transforms(values, transforms)
    if architecture.pca is None:  # `input_range` does the clipping.
        transforms = {index: each for index, each in transforms.items() if each.width}
    else:
        projection = _fit_pca(values, architecture.pca)
        values = projection.apply(values)
    hidden = architecture.hidden
    if hidden is None:
        hidden = (min(max(4, 2 * output_count - 4), 32),)
    shape = [values.shape[1], *hidden, output_count]
    check_network_size(shape, architecture.degree)
    low, high = values.min(axis=0), values.max(axis=0)
    coefficients = sample_coefficients(shape, architecture.degree, rng)
    # On an input with two values, higher orders repeat the first two. Zeros cost no amplitude.
    coefficients[0][:, ((values == low) | (values == high)).all(axis=0), 2:] = 0
    return Network(
        coefficients,
        scale=scale,
        shift=shift,
        input_range=np.column_stack([low, high]),
        features=encoder.features,
        fill_values=encoder.fill_values,
        categories=encoder.categories,
        transforms={columns[i][0]: each for i, each in transforms.items()},
        projection=projection,
        labels=labels,
        target_names=architecture.target_names,
    )


def sample_coefficients(
    shape: Sequence[int], degree: int, rng: np.random.Generator
) -> list[Floats]:
    """Samples nearly linear edges, whose sums stay in the unsaturated range of tanh."""
    layers = []
    for fan_in, node_count in itertools.pairwise(shape):
        bounds = 0.3 / (np.sqrt(fan_in) * np.maximum(np.arange(degree + 1), 1) ** 2)
        layers.append(rng.uniform(-bounds, bounds, (node_count, fan_in, degree + 1)))
    return layers


def _fit_pca(values: Floats, component_count: int) -> Projection:
    from sklearn.decomposition import PCA

    if component_count > min(values.shape):
        raise InputError(
            f"`pca` must be at most {min(values.shape)} for {len(values):,} rows of "
            f"{values.shape[1]} features, got {component_count}."
        )
    # Scaling by the standard deviation would amplify a nearly constant column; the range does not.
    spans = np.ptp(values, axis=0)
    spans[spans == 0] = 1.0
    mean = values.mean(axis=0)
    with np.errstate(invalid="ignore"), threadpool_limits(1):
        pca = PCA(component_count, svd_solver="full").fit((values - mean) / spans)
    rank = np.count_nonzero(pca.singular_values_ > 1e-9 * np.sqrt(len(values)))
    if rank < component_count:
        raise InputError(f"`pca` must be at most the features' rank {rank}, got {component_count}.")
    return Projection(mean, pca.components_ / spans)
