"""The schema of `manifest.json`. Field names and their order are part of the stored format."""

import collections
import dataclasses
import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import attrs
import numpy as np
import pydantic
from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt

from noise_models.errors import InputError
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.jobs.choices import Dialect
from qkan_cirq.mitigation.pipeline import STAGES, VERSION_1_STAGE_NAMES, get_stages
from qkan_cirq.model.serialization import ModelRecord
from qkan_cirq.readouts.decoder import Decoder, LinearResponse
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.scheme import Prep, Readout, Scheme, Strategy
from resource_estimator.devices.service import Service
from resource_estimator.devices.stored_device import StoredDevice
from resource_estimator.io.files import write_atomically
from resource_estimator.io.json_files import read_record

MANIFEST_NAME = "manifest.json"
LOCK_NAME = ".lock"

# Decoding deletes outdated files, so a path must not leave its layer's directory.
type _LayerPath = Annotated[str, Field(pattern=r"^layer[0-9]+/[\w-]+\.(qasm|json|csv)$")]
type _Probability = Annotated[float, Field(ge=0, le=1)]

_get_execution = operator.attrgetter("layer", "layout", "row", "terms", "reference")


# A dataclass: an export holds up to 500,000, and pydantic's models are far larger.
@dataclasses.dataclass(frozen=True, slots=True, kw_only=True)
class ExportedCircuit:
    """One circuit in an export directory.

    Attributes:
        id: The key of its counts.
        file: The path of its program, relative to the export directory.
        row: The index of its row of data; None for a calibration circuit.
        layer: The index of its layer.
        shots: The shots to run it with; None in an export that version 1 of the format created.
        layout: Its key in the manifest's `layouts`.
        values: If `file` is a template, the path of the CSV whose row `id` holds the angles.
        terms: `[register]`, indices into the row's terms, which are ordered by node.
        factors: `[register]`; a term is `factor * overlap - offset`.
        offsets: `[register]`.
        reference: The overlap that a calibration circuit prepares in every register, times the
            layout's `reference_signs`.
        twirl: Its index in the layout's `flips`. The twirls of one execution are consecutive.
    """

    id: str
    file: _LayerPath
    row: NonNegativeInt | None
    layer: NonNegativeInt
    shots: PositiveInt | None = None
    layout: str
    values: _LayerPath | None = None
    terms: tuple[NonNegativeInt, ...] = ()
    factors: tuple[FiniteFloat, ...] = ()
    offsets: tuple[FiniteFloat, ...] = ()
    reference: FiniteFloat | None = None
    twirl: NonNegativeInt = 0


class Layout(pydantic.BaseModel, extra="forbid"):
    """The meaning of the classical bits of all circuits that share a template.

    Attributes:
        qubits: `[classical bit]`, the physical qubit that it reads.
        bits: `[register, bit]`, classical bit indices, most significant first.
        readout_errors: `[register, bit]`, P(1 | 0) and P(0 | 1); None without mitigation.
        flips: `[twirl, register]`, masks of the bits that are inverted before measurement, in the
            order of `bits`; None without twirling.
        reference_signs: `[register]`, factors on each calibration circuit's `reference`.
        gain_deviation: The standard deviation of the prior on a register's gain, around 1.
    """

    estimator: Estimator
    qubits: Annotated[list[int], Field(min_length=1)]
    bits: list[list[int]]
    readout_errors: list[tuple[tuple[_Probability, _Probability], ...]] | None = None
    flips: Annotated[list[list[NonNegativeInt]], Field(min_length=1)] | None = None
    reference_signs: list[Literal[-1, 1]] | None = None
    gain_deviation: Annotated[float, Field(gt=0, le=2)] | None = None

    @pydantic.model_validator(mode="after")
    def _validate_bits(self) -> Self:
        if sorted(bit for bits in self.bits for bit in bits) != list(range(len(self.qubits))):
            raise InputError("bits must list each classical bit once")
        widths = list(map(len, self.bits))
        if len(set(widths)) > 1 or list(map(len, self.readout_errors or self.bits)) != widths:
            raise InputError("bits and readout_errors must have one length for all registers")
        if any(len(masks) != len(widths) or max(masks) >> widths[0] for masks in self.flips or ()):
            raise InputError("flips must have a mask of each register's bits for each twirl")
        if len(self.reference_signs or widths) != len(widths):
            raise InputError("reference_signs must have an entry for each register")
        return self

    def build_decoder(self) -> Decoder:
        deviation = self.gain_deviation
        return Decoder(
            estimator=self.estimator,
            measured_width=len(self.bits[0]),
            readout_errors=np.array(self.readout_errors) if self.readout_errors else None,
            readout_flips=np.array(self.flips) if self.flips else None,
            reference_signs=np.array(self.reference_signs) if self.reference_signs else None,
            response=LinearResponse.from_prior(deviation, len(self.bits)) if deviation else None,
        )


class StoredLayer(pydantic.BaseModel, extra="forbid"):
    """A node's sum is its constant plus its terms: `node_indices[term]` and `constants[node]`."""

    node_indices: list[NonNegativeInt]
    constants: list[FiniteFloat]


class StoredScheme(pydantic.BaseModel, extra="forbid"):
    strategy: Strategy
    readout: Readout
    prep: Prep
    group: int | None
    pack: int | None

    def to_scheme(self) -> Scheme:
        return Scheme(**dict(self))  # The stored keys are the public keyword arguments.


class Manifest(pydantic.BaseModel, extra="forbid"):
    """Everything needed to decode counts and to write the remaining layers.

    Attributes:
        shots: As in `ExecutionConfig`. It and `shots_per_row` are both None if unknown.
        mitigation: The names of its stages, in order.
        min_shots: The provider's minimum, which planning reads.
        requires_single_template: As in `Service`. Planning reads it too.
        skips_zeros: As in `ExecutionConfig`.
        layers: Those that have been written.
        written_from: By layer, the digest of the earlier layers' counts that gave its inputs.
        targets: By column name, the true values `[row]` against which predictions are scored.
    """

    format: Literal["qkan-cirq-export"]
    version: Literal[1, 2]
    dialect: Dialect
    parameterized: bool
    mitigate: bool
    mitigation: list[Literal[*STAGES]] = []  # type: ignore[valid-type]
    hidden_values: Literal["measured", "exact"]
    sign: Literal["measured", "classical"]
    notes: list[str]
    scheme: StoredScheme
    shots: tuple[PositiveInt, ...] | None = None
    shots_per_row: PositiveInt | None = None
    min_shots: PositiveInt | None = None
    requires_single_template: bool = False
    skips_zeros: bool = True
    layers: list[StoredLayer] = []
    circuits: Annotated[list[ExportedCircuit], Field(fail_fast=True)]
    layouts: dict[str, Layout]
    written_from: dict[PositiveInt, str] = {}
    model: ModelRecord
    data: Annotated[list[list[FiniteFloat | str]], Field(fail_fast=True, min_length=1)]
    targets: dict[str, list[str | bool | int | FiniteFloat | None]] = {}
    device: StoredDevice

    @pydantic.model_validator(mode="after")
    def _validate_references(self) -> Self:
        feature_count = len(self.model.to_network().features)
        if set(map(len, self.data)) != {feature_count}:
            raise InputError(f"each row of data must have {feature_count} features")
        if len({circuit.id for circuit in self.circuits}) < len(self.circuits):
            raise InputError("circuit ids must be unique")
        if self.version == 1:
            self._migrate_version_1()
        if self.remaining_layer_count < 0:
            raise InputError("layers has more entries than the model")
        for layer, nodes in zip(self.layers, self.model.coefficients, strict=False):
            if not max(layer.node_indices, default=0) < len(layer.constants) == len(nodes):
                raise InputError("layers must match the model's node counts")
        for circuit in self.circuits:
            if circuit.layer >= len(self.layers):
                raise InputError(f"circuit {circuit.id} is in no layer of the export")
            if circuit.layout not in self.layouts:
                raise InputError(f"circuit {circuit.id} has no layout")
            if (circuit.row is None) == (circuit.reference is None):
                raise InputError(f"circuit {circuit.id} needs either a row or a reference")
            term_count = 0 if circuit.row is None else len(self.layouts[circuit.layout].bits)
            if not len(circuit.terms) == len(circuit.factors) == len(circuit.offsets) == term_count:
                raise InputError(f"circuit {circuit.id} needs {term_count} terms, factors, offsets")
            if circuit.row is not None and (
                circuit.row >= len(self.data)
                or max(circuit.terms) >= len(self.layers[circuit.layer].node_indices)
            ):
                raise InputError(f"circuit {circuit.id} has a row or term index out of range")
        self._validate_twirls()
        return self

    def _validate_twirls(self) -> None:
        for index, circuit in enumerate(self.circuits):
            previous = self.circuits[max(index - 1, 0)]
            if circuit.twirl and not (
                previous.twirl + 1 == circuit.twirl < len(self.layouts[circuit.layout].flips or ())
                and _get_execution(circuit) == _get_execution(previous)
            ):
                raise InputError(f"circuit {circuit.id} must follow its previous twirl")

    def _migrate_version_1(self) -> None:
        """Version 1 has no constants, and equally many consecutive terms for each node."""
        term_counts = collections.Counter[int]()
        for circuit in self.circuits:
            term_counts[circuit.layer] += len(circuit.terms)
        self.version, self.layers, self.skips_zeros = 2, [], False
        self.mitigation = list(VERSION_1_STAGE_NAMES) if self.mitigate else []
        for index, nodes in enumerate(self.model.coefficients[: max(term_counts, default=0) + 1]):
            per_node = max(1, term_counts[index] // (len(self.data) * len(nodes)))
            node_indices = [term // per_node for term in range(len(nodes) * per_node)]
            self.layers.append(StoredLayer(node_indices=node_indices, constants=[0] * len(nodes)))

    @property
    def remaining_layer_count(self) -> int:
        return len(self.model.coefficients) - len(self.layers)

    @property
    def has_shots(self) -> bool:
        """False for an export that version 1 created."""
        return bool(self.shots or self.shots_per_row)

    def build_config(self) -> ExecutionConfig:
        service = Service(
            min_shots=self.min_shots, requires_single_template=self.requires_single_template
        )
        config = ExecutionConfig.from_options(
            device=attrs.evolve(self.device.to_device(), service=service),
            scheme=self.scheme.to_scheme(),
            shots=self.shots,
            shots_per_row=self.shots_per_row,
        )
        return attrs.evolve(
            config, mitigation=get_stages(self.mitigation), skips_zeros=self.skips_zeros
        )

    def truncate_layers(self, layer_count: int) -> Self:
        """Returns a copy with only the first `layer_count` layers."""
        circuits = [circuit for circuit in self.circuits if circuit.layer < layer_count]
        return self.model_copy(
            update={
                "layers": self.layers[:layer_count],
                "circuits": circuits,
                "layouts": {key: self.layouts[key] for key in group_by_layout(circuits)},
                "written_from": {i: d for i, d in self.written_from.items() if i < layer_count},
            }
        )


def group_by_layout(circuits: Iterable[ExportedCircuit]) -> dict[str, list[ExportedCircuit]]:
    groups = collections.defaultdict(list)
    for circuit in circuits:
        groups[circuit.layout].append(circuit)
    return groups


def load_manifest(directory: Path) -> Manifest:
    return read_record(directory / MANIFEST_NAME, Manifest, "export manifest")


def save_manifest(manifest: Manifest, directory: Path) -> None:
    text = manifest.model_dump_json(exclude_defaults=True)
    write_atomically(directory / MANIFEST_NAME, text + "\n")
