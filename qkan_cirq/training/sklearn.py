"""The trainer as a scikit-learn regressor and classifier."""

# scikit-learn inspects signatures, which would evaluate the annotation `DeviceSpec`.
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qkan_cirq.arrays import Floats
from qkan_cirq.model.feature_encoder import as_raw_array, build_table, get_column_labels
from qkan_cirq.model.labels import normalize_labels
from qkan_cirq.scheme import Scheme
from qkan_cirq.training.config import DEFAULT_SETTINGS, Architecture, Settings, Task
from qkan_cirq.training.features import read_features
from qkan_cirq.training.losses import compute_probabilities
from qkan_cirq.training.pipeline import train
from qkan_cirq.training.targets import mark_missing_targets

if TYPE_CHECKING:
    from resource_estimator.devices.registry import DeviceSpec


class _Estimator(BaseEstimator):
    def __init__(
        self,
        hidden: int | Sequence[int] | None = None,
        degree: int = 3,
        *,
        steps: int = DEFAULT_SETTINGS.steps,
        batch_size: int | None = DEFAULT_SETTINGS.batch_size,
        learning_rate: float = DEFAULT_SETTINGS.learning_rate,
        smoothing: float = DEFAULT_SETTINGS.smoothing,
        weight_decay: float | None = None,
        patience: int | None = None,
        refine: bool = DEFAULT_SETTINGS.refine,
        device: DeviceSpec = None,
        scheme: Scheme | None = None,
        shots: int = 0,
        shots_per_row: int | None = None,
        mitigate: bool = False,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        """With shots or a noisy device, `fit` and `predict` both measure the sums.

        Args:
            hidden: The width of each hidden layer, or 0 for none; see `Architecture`.
            degree: The Chebyshev degree of every edge.
            steps: The number of Adam steps.
            batch_size: The maximum number of rows per step.
            learning_rate: The peak learning rate.
            smoothing: The roughness penalty; see `Settings`.
            weight_decay: The L2 penalty; by default selected by cross-validation.
            patience: Passes without validation improvement before training stops.
            refine: Whether L-BFGS converges a regressor on exact sums; see `Settings`.
            device: A name, a file or a `Device`; by default all-to-all and noiseless.
            scheme: As for `train`.
            shots: For each execution; 0 means infinite, so sums are exact by default.
            shots_per_row: Instead of `shots`, the total for one row's forward pass.
            mitigate: As for `train`.
            random_state: The seed for initialization, batches and shots.
        """
        self.hidden = hidden
        self.degree = degree
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.smoothing = smoothing
        self.weight_decay = weight_decay
        self.patience = patience
        self.refine = refine
        self.device = device
        self.scheme = scheme
        self.shots = shots
        self.shots_per_row = shots_per_row
        self.mitigate = mitigate
        self.random_state = random_state

    def _validate_features(self, data: Any, *, reset: bool) -> Any:
        """Leaves tables and arrays with text to the network, which encodes their columns."""
        is_raw = not issparse(data) and (
            bool(get_column_labels(data))
            or ((cells := as_raw_array(data)).dtype == object and str in map(type, cells.flat))
        )
        return validate_data(
            self, data, reset=reset, skip_check_array=is_raw, ensure_all_finite="allow-nan"
        )

    def _validate_targets(self, targets: Any, **options: bool) -> tuple[Any, NDArray[Any]]:
        """Returns the targets for `train`, which drops rows with a gap, and the remaining ones."""
        has_gap = mark_missing_targets(targets)
        if has_gap.all() or not has_gap.any():
            targets = validate_data(self, y=targets, **options)
            return targets, targets
        known = np.asarray(targets, dtype=object)[~has_gap].tolist()
        return targets, validate_data(self, y=known, **options)

    def _fit_network(self, table: ArrayLike, targets: ArrayLike, task: Task) -> Self:
        data, features, notes = self._validate_features(table, reset=True), None, []
        if labels := get_column_labels(table):  # `feature_names_in_` omits integer labels.
            source = build_table(table, labels)
            columns = read_features(source, source.columns, is_listed=False, allow_counters=True)
            features, notes = columns.names, columns.notes
        self._has_feature_names = features is not None
        model = Architecture(hidden=self.hidden, degree=self.degree, task=task, features=features)
        names = attrs.fields_dict(Settings).keys() & self.get_params(deep=False)
        settings = Settings(**{name: getattr(self, name) for name in names})
        result = train(model, data, targets, settings=settings, **self._get_run_options())
        self.training_ = attrs.evolve(result, notes=tuple(dict.fromkeys([*notes, *result.notes])))
        self.network_ = self.training_.network
        return self

    def _compute_outputs(self, data: ArrayLike) -> Floats:
        check_is_fitted(self)
        # The network matches named columns, where scikit-learn would require the same order.
        if not (self._has_feature_names and get_column_labels(data, self.network_.features)):
            data = self._validate_features(data, reset=False)
        if not self.shots and self.shots_per_row is None and self.device is None:
            return self.network_.predict(data)
        from qkan_cirq.execution.inference import simulate

        return simulate(self.network_, data, **self._get_run_options()).predictions

    def _get_run_options(self) -> dict[str, Any]:
        seed = self.random_state
        return {
            "device": self.device,
            "scheme": self.scheme,
            "shots": self.shots if self.shots or self.shots_per_row is None else None,
            "shots_per_row": self.shots_per_row,
            "mitigate": self.mitigate,
            "seed": seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed,
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class QKANRegressor(RegressorMixin, _Estimator):
    """A scikit-learn regressor for one or several targets, fitted by mean squared error.

    Attributes:
        network_: The fitted `Network`, for `save_model`, `estimate` or `export_circuits`.
        training_: The `Training`, with its losses and costs.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains on `X[row, feature]` and `y[row]` or `y[row, target]`, and returns `self`."""
        targets, known = self._validate_targets(y, multi_output=True, y_numeric=True)
        self._target_shape = known.shape[1:]
        return self._fit_network(X, targets, Task.REGRESS)

    def predict(self, X: ArrayLike) -> Floats:
        """Returns `[row]` or `[row, target]`, like the fitted `y`, for `X[row, feature]`."""
        return self._compute_outputs(X).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class QKANClassifier(ClassifierMixin, _Estimator):
    """A scikit-learn classifier for two or more classes, fitted by cross-entropy.

    Attributes:
        classes_: The sorted labels, `[class]`.
        network_: The fitted `Network`, for `save_model`, `estimate` or `export_circuits`.
        training_: The `Training`, with its losses and costs.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains on `X[row, feature]` and the labels `y[row]`, and returns `self`."""
        labels, known = self._validate_targets(y)
        check_classification_targets(known)
        self.classes_ = np.unique(normalize_labels(known))
        return self._fit_network(X, labels, Task.CLASSIFY)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Returns probabilities `[row, class]` for `X[row, feature]`."""
        probabilities = compute_probabilities(self._compute_outputs(X))
        is_binary = probabilities.shape[1] == 1
        return np.hstack([1 - probabilities, probabilities]) if is_binary else probabilities

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """Returns the most probable label `[row]` for `X[row, feature]`."""
        indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[indices]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Returns the accuracy on `X[row, feature]` and `y[row]`, weighted by `sample_weight[row]`.

        Labels that are equal under Unicode NFC are one class.
        """
        check_is_fitted(self)
        return super().score(X, normalize_labels(y, self.classes_), sample_weight)
