"""The options that select the circuits for a network."""

from typing import Any, Literal

import attrs

from noise_models.errors import InputError
from qkan_cirq.validators import convert_integral_float, validate_count
from resource_estimator.choice import Choice


class Strategy(Choice):
    MERGED = "merged"
    SEQUENTIAL = "sequential"
    PARALLEL = "parallel"
    BALANCED = "balanced"
    ROTATION = "rotation"

    @property
    def fills_chip(self) -> bool:
        """Whether it plans from the weights, fills the chip and calibrates on any noisy device."""
        return self in (Strategy.BALANCED, Strategy.ROTATION)

    @property
    def is_baseline(self) -> bool:
        return self is Strategy.ROTATION


class Readout(Choice):
    HADAMARD = "hadamard"
    OFFSET = "offset"
    OVERLAP = "overlap"
    SWAP = "swap"

    @property
    def classical_sign(self) -> bool:
        """Whether the sign comes from the known answer, as in the paper, and is not measured."""
        return self in (Readout.OVERLAP, Readout.SWAP)

    @property
    def sign(self) -> Literal["classical", "measured"]:
        return "classical" if self.classical_sign else "measured"


class Prep(Choice):
    MOTTONEN = "mottonen"
    COMPACT = "compact"


CLASSICAL_SIGN_NOTE = (
    "The overlap and swap readouts measure only a magnitude. Their sign is classical: it is "
    "taken from the exact sum, as in the paper's protocol."
)


BASELINE_NOTE = (
    "The rotation strategy is a baseline without entanglement or amplitude encoding: each "
    "polynomial is the expectation of Z on its own qubits."
)


@attrs.frozen(kw_only=True)
class Scheme:
    """How node sums are encoded, read out and distributed over executions.

    Attributes:
        strategy: `merged` has a register for each node. `sequential` has one for each edge, and
            `parallel` runs all of a layer's edges in one execution. `balanced` splits each node
            over small merged registers that fill the chip. `rotation` is the baseline without
            entanglement.
        readout: `hadamard` and `offset` measure the sign. `overlap` and `swap` measure only the
            magnitude, and take a classical sign.
        prep: `mottonen` is the closed-form state preparation; `compact` is fitted and shorter.
        group: The maximum number of edges in one merged state; by default all of a node's.
        pack: The number of independent registers in one execution; by default one, or for
            `balanced` and `rotation` as many as the chip supports.
    """

    strategy: Strategy = attrs.field(default=Strategy.MERGED, converter=Strategy)
    readout: Readout = attrs.field(default=Readout.HADAMARD, converter=Readout)
    prep: Prep = attrs.field(default=Prep.MOTTONEN, converter=Prep)
    group: int | None = attrs.field(
        default=None, converter=convert_integral_float, validator=validate_count
    )
    pack: int | None = attrs.field(
        default=None, converter=convert_integral_float, validator=validate_count
    )

    def __attrs_post_init__(self) -> None:
        strategy = f"`strategy='{self.strategy}'`"
        if self.strategy.fills_chip and self.readout is not Readout.HADAMARD:
            raise InputError(f"{strategy} has a fixed readout, got `readout='{self.readout}'`.")
        if self.strategy is not Strategy.MERGED and self.readout is Readout.OFFSET:
            raise InputError(f"`readout='offset'` requires `strategy='merged'`, got {strategy}.")
        if self.strategy is not Strategy.MERGED and self.group is not None:
            raise InputError(f"`group` requires `strategy='merged'`, got {strategy}.")
        if self.strategy is Strategy.PARALLEL and self.pack is not None:
            raise InputError(
                f"{strategy} already packs a whole layer into one execution. For fewer registers, "
                f"set `strategy='sequential'` and `pack={self.pack}`."
            )

    def to_record(self) -> dict[str, Any]:
        """Returns the keys and values under which reports and stored files hold the scheme."""
        return {
            "strategy": self.strategy,
            "readout": self.readout,
            "prep": self.prep,
            "group": self.group,
            "pack": self.pack,
        }

    @property
    def options(self) -> str:
        """The command-line options that select this scheme."""
        return " ".join(f"--{key} {value}" for key, value in self.to_record().items() if value)
