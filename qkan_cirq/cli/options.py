"""Arguments, options and option groups that several commands share."""

import dataclasses
import enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qkan_cirq.cli.parsing import parse_duration_ns, parse_readout_error, parse_shots
from qkan_cirq.scheme import Prep, Readout, Scheme, Strategy
from resource_estimator.reporting.document import Format

if TYPE_CHECKING:
    from resource_estimator.costs.cost_model import Prices
    from resource_estimator.devices.device import Device


class Engine(enum.StrEnum):
    AUTO = "auto"
    QSIM = "qsim"
    EXACT = "exact"


DEVICE_HELP = (
    "willow, weber, rainbow, ibm_torino and others (see the devices command); line:N, grid:RxC, "
    "heavy-hex:N, full:N; or a file. Default: all-to-all and noiseless."
)

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
DataArgument = Annotated[
    Path, Argument(metavar="DATA.csv", help="Rows of data, with the features as named columns.")
]
TargetOption = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="Score the predictions against this column. Repeat it for each numeric output.",
    ),
]
ShotsOption = Annotated[
    str | None,
    Option(
        metavar="N",
        help="Shots per execution; default 1000. In a simulation, 0 gives the infinite-shot value. "
        "A list such as 2000:500 sets them by layer, or by execution of a forward pass.",
    ),
]
ShotsPerRowOption = Annotated[
    int | None,
    Option(metavar="N", help="Instead of --shots, the total for one row. Calibration is extra."),
]
EngineOption = Annotated[
    Engine, Option(case_sensitive=False, help="auto selects by estimated time and memory.")
]
MitigateOption = Annotated[
    bool,
    Option("--mitigate", help="Correct readout error, and gain and bias by calibration circuits."),
]
SeedOption = Annotated[
    int | None, Option(min=0, metavar="N", help="Random seed, for a reproducible run.")
]
FormatOption = Annotated[Format, Option(case_sensitive=False, help="Output format.")]


@dataclasses.dataclass(frozen=True)
class SchemeOptions:
    strategy: Annotated[
        Strategy | None,
        Option(
            case_sensitive=False,
            help="Default: balanced on a noisy device, otherwise merged. rotation is a baseline.",
        ),
    ] = None
    readout: Annotated[
        Readout | None,
        Option(
            case_sensitive=False,
            help="hadamard (default) and offset measure the sign; overlap and swap do not.",
        ),
    ] = None
    prep: Annotated[
        Prep | None,
        Option(
            case_sensitive=False,
            help="mottonen (default) is closed-form; compact is fitted and has fewer gates.",
        ),
    ] = None
    group: Annotated[
        int | None, Option(metavar="N", help="Merge at most N edges into one state.")
    ] = None
    pack: Annotated[
        int | None, Option(metavar="N", help="Pack N independent registers into one execution.")
    ] = None

    def get_provided(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def build_scheme(self) -> Scheme | None:
        """`None` selects the device's default."""
        provided = self.get_provided()
        return Scheme(**provided) if provided else None


@dataclasses.dataclass(frozen=True)
class NoiseOptions:
    error_1q: Annotated[
        float | None, Option(metavar="R", help="Average infidelity of each one-qubit gate.")
    ] = None
    error_2q: Annotated[
        float | None, Option(metavar="R", help="Average infidelity of each two-qubit gate.")
    ] = None
    readout_error: Annotated[
        str | None, Option(metavar="E0[,E1]", help="P(1 given 0) and P(0 given 1).")
    ] = None
    t1: Annotated[str | None, Option(metavar="TIME", help="Relaxation time, such as 70us.")] = None
    t2: Annotated[str | None, Option(metavar="TIME", help="Coherence time, such as 50us.")] = None
    crosstalk: Annotated[
        float | None,
        Option(
            metavar="FACTOR",
            help="Error of simultaneous gates over that of isolated ones. 1 disables crosstalk.",
        ),
    ] = None
    drift: Annotated[
        float | None,
        Option(metavar="FRACTION", help="How far the simulated device is from its calibration."),
    ] = None
    drift_seed: Annotated[
        int | None, Option(metavar="N", help="Selects the drifted device; default 0.")
    ] = None

    def load_device(self, name: str | None) -> Device:
        """Loads the named device, and overrides its calibration with the provided options."""
        readout_error = self.readout_error
        overrides: dict[str, Any] = {
            "error_1q": self.error_1q,
            "error_2q": self.error_2q,
            "readout_error": None if readout_error is None else parse_readout_error(readout_error),
            "t1_ns": None if self.t1 is None else parse_duration_ns(self.t1, "--t1"),
            "t2_ns": None if self.t2 is None else parse_duration_ns(self.t2, "--t2"),
            "crosstalk": self.crosstalk,
            "drift": self.drift,
            "drift_seed": self.drift_seed,
        }
        from resource_estimator.devices.registry import load_device

        device = load_device(name)
        has_overrides = any(value is not None for value in overrides.values())
        return device.with_noise(**overrides) if has_overrides else device


@dataclasses.dataclass(frozen=True)
class PriceOptions:
    usd_per_job: Annotated[
        float | None, Option(metavar="USD", help="Fee per job or task. Default: the provider's.")
    ] = None
    usd_per_shot: Annotated[
        float | None, Option(metavar="USD", help="Price per shot. Default: the provider's.")
    ] = None
    usd_per_second: Annotated[
        float | None, Option(metavar="USD", help="Price per second. Default: the provider's.")
    ] = None

    def build_prices(self) -> Prices:
        from resource_estimator.costs.cost_model import Prices

        return Prices(**vars(self))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """The options of `ExecutionConfig`."""

    device: Annotated[str | None, Option(metavar="D", help=DEVICE_HELP)] = None
    scheme: SchemeOptions
    noise: NoiseOptions
    shots: ShotsOption = None
    shots_per_row: ShotsPerRowOption = None
    mitigate: MitigateOption = False

    def build_arguments(self) -> dict[str, Any]:
        """Returns the library's keyword arguments, except `device`, which imports Cirq."""
        return {
            "scheme": self.scheme.build_scheme(),
            "shots": parse_shots(self.shots),
            "shots_per_row": self.shots_per_row,
            "mitigate": self.mitigate,
        }

    def load_device(self) -> Device:
        return self.noise.load_device(self.device)
