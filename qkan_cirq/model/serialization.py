"""The model file: a network as JSON."""

from typing import Annotated, Any, Literal

import pydantic

from noise_models.errors import InputError
from qkan_cirq.model.feature_encoder import Categories
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.model.preprocessing import FeatureTransform, Projection, TanhTransform
from resource_estimator.io.files import StrPath, write_atomically
from resource_estimator.io.json_files import read_json, validate_record

_Vector = Annotated[list[pydantic.StrictFloat], pydantic.Field(fail_fast=True)]
_Matrix = Annotated[list[_Vector], pydantic.Field(fail_fast=True)]


class _ProjectionRecord(pydantic.BaseModel, extra="forbid"):
    mean: _Vector
    components: _Matrix


class _TransformRecord(pydantic.BaseModel, extra="forbid", from_attributes=True):
    low: pydantic.StrictFloat
    high: pydantic.StrictFloat
    origin: pydantic.StrictFloat = 0.0
    width: pydantic.StrictFloat = 0.0


class _CategoriesRecord(pydantic.BaseModel, extra="forbid", from_attributes=True):
    levels: list[str]
    indicators: list[str]


class ModelRecord(pydantic.BaseModel, extra="forbid"):
    """The schema of a stored network. Unknown keys are rejected, so a misspelled one is noticed.

    A network that needs nothing of version 2 is written as version 1, byte for byte: stored
    digests depend on that, and earlier releases can open it.
    """

    format: Literal["qkan-cirq-model"]
    version: Literal[1, 2]
    coefficients: list[Annotated[list[_Matrix], pydantic.Field(fail_fast=True)]]
    scale: _Vector | None = None
    shift: _Vector | None = None
    input_range: _Matrix | None = None
    features: list[str] | None = None
    fill_values: dict[int, pydantic.StrictFloat | str] | None = None
    categories: dict[int, _CategoriesRecord] | None = None
    transforms: dict[int, _TransformRecord | Literal["tanh"]] | None = None
    projection: _ProjectionRecord | None = None
    labels: list[str | bool | int | pydantic.FiniteFloat] | None = None
    target_names: list[str] | None = None
    about: pydantic.JsonValue = None

    @classmethod
    def from_network(cls, network: Network, about: pydantic.JsonValue = None) -> ModelRecord:
        projection = network.projection
        transforms = {
            index: "tanh" if isinstance(transform, TanhTransform) else transform
            for index, transform in network.transforms.items()
        }
        record = cls.model_validate(
            {
                "format": "qkan-cirq-model",
                "version": 1,
                "coefficients": [layer.tolist() for layer in network.coefficients],
                "scale": network.scale.tolist(),
                "shift": network.shift.tolist(),
                "input_range": network.input_range.tolist(),
                "features": network.features,
                "fill_values": network.fill_values or None,
                "categories": network.categories or None,
                "transforms": transforms or None,
                "projection": projection
                and {
                    "mean": projection.mean.tolist(),
                    "components": projection.components.tolist(),
                },
                "labels": network.labels,
                "target_names": network.target_names,
                "about": about,
            }
        )
        record.version = 2 if record._find_version_2_key() else 1
        return record

    def _find_version_2_key(self) -> str | None:
        if not all(isinstance(label, str) for label in self.labels or ()):
            return "labels that are not texts"
        keys = "fill_values", "categories", "transforms", "target_names"
        return next((key for key in keys if getattr(self, key)), None)

    def to_network(self) -> Network:
        if self.version == 1 and (key := self._find_version_2_key()):
            raise InputError(f"Use of {key} requires version 2, got version 1.")
        projection: Any = self.projection  # Nested lists, which `Network` validates and converts.
        return Network(
            self.coefficients,
            scale=self.scale,
            shift=self.shift,
            input_range=self.input_range,
            features=self.features,
            fill_values=self.fill_values,
            categories={i: Categories(**dict(c)) for i, c in (self.categories or {}).items()},
            transforms={
                index: TanhTransform() if each == "tanh" else FeatureTransform(**dict(each))
                for index, each in (self.transforms or {}).items()
            },
            projection=projection and Projection(projection.mean, projection.components),
            labels=self.labels,
            target_names=self.target_names,
        )


def load_model(path: StrPath) -> Network:
    """Reads a model file of any released version.

    Args:
        path: A JSON file in the `qkan-cirq-model` format.

    Raises:
        InputError: If the file is not a valid model; the message names the key.
    """
    record = validate_record(ModelRecord, read_json(path, "model file"), path, "model file")
    try:
        return record.to_network()
    except ValueError as error:
        raise InputError(f"{path} is not a valid model file. {error}") from None


def save_model(network: Network, path: StrPath, *, about: pydantic.JsonValue = None) -> None:
    """Writes a model file atomically.

    Args:
        network: The network to store.
        path: The file to create or replace.
        about: Free-form JSON metadata. It is stored, and never interpreted.

    Raises:
        InputError: If `network` is not a `Network`.
    """
    record = ModelRecord.from_network(validate_network(network), about)
    write_atomically(path, record.model_dump_json(exclude_none=True) + "\n")
