"""One device's part of an estimate: the caller's options, and the candidates built from them."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from noise_models.errors import InputError
from qkan_cirq.estimation.candidates import Candidate
from qkan_cirq.estimation.goal import Goal
from qkan_cirq.estimation.input_sample import InputSample
from qkan_cirq.estimation.layer_analysis import NetworkAnalysis, analyze_network
from qkan_cirq.estimation.time_budget import is_worth_fitting
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.execution.shot_allocation import Shots
from qkan_cirq.scheme import Prep, Readout, Scheme, Strategy
from resource_estimator.compiler.errors import DoesNotFitError
from resource_estimator.costs.cost_model import CostModel

_logger = logging.getLogger(__name__)

_MAX_FORECAST_WIDTH = 11  # With noise, no wider register fits any time limit.

# The readouts that measure the sign, then the paper's own for the strategy.
_READOUTS = {
    Strategy.MERGED: (Readout.HADAMARD, Readout.OFFSET, Readout.OVERLAP),
    Strategy.SEQUENTIAL: (Readout.HADAMARD, Readout.SWAP),
    Strategy.PARALLEL: (Readout.HADAMARD, Readout.SWAP),
    Strategy.BALANCED: (Readout.HADAMARD,),
    Strategy.ROTATION: (Readout.HADAMARD,),
}


@attrs.frozen(kw_only=True, eq=False)
class Problem:
    """Builds each candidate once, when it is first needed.

    Attributes:
        options: The arguments of `Scheme` that the caller has fixed.
        mitigate: `None` if it is searched.
        get_equal_shots: Returns `Estimate.equal_shots`.
        progress: Called with 1 after each forecast.
    """

    cost_model: CostModel
    sample: InputSample
    row_count: int
    goal: Goal
    options: Mapping[str, Any]
    shots: Shots | None
    shots_per_row: int | None
    mitigate: bool | None
    get_equal_shots: Callable[[], int]
    progress: Callable[[int], object] | None
    _candidates: dict[ExecutionConfig, Candidate | None] = attrs.field(factory=dict, init=False)

    @property
    def has_shots_by_execution(self) -> bool:
        shots = self.build_config(Scheme(), mitigate=False).shots or (1,)
        return len(shots) not in (1, len(self.sample.network.coefficients))

    def allows_parallel(self, pack: int) -> bool:
        """Whether sequential with a `pack` that holds each layer is named parallel."""
        strategy = self.options.get("strategy")
        return strategy == Strategy.PARALLEL or (
            strategy is None and pack > 1 and "pack" not in self.options
        )

    def build_config(self, scheme: Scheme, mitigate: bool) -> ExecutionConfig:
        return ExecutionConfig.from_options(
            device=self.cost_model.device,
            scheme=scheme,
            shots=self.shots,
            shots_per_row=self.shots_per_row,
            mitigate=mitigate,
        )

    def list_schemes(self, can_fill_chip: bool) -> list[Scheme]:
        """Lists the alternatives for strategy, readout and preparation, defaults first."""
        provided, base = self.options, Scheme(**self.options)
        can_fill_chip &= base.readout is Readout.HADAMARD
        strategies = [strategy for strategy in Strategy if can_fill_chip or not strategy.fills_chip]
        is_fixed = "strategy" in provided or base.readout is Readout.OFFSET
        return [
            self._build_scheme(strategy, readout, prep)
            for strategy in ([base.strategy] if is_fixed else strategies)
            for readout in ([base.readout] if "readout" in provided else _READOUTS[strategy])
            for prep in ([base.prep] if "prep" in provided else Prep)
            # The baseline, and a classical sign that was not requested, need only one preparation.
            if prep is base.prep
            or not (strategy.is_baseline or (readout.classical_sign and "readout" not in provided))
        ]

    def list_candidates(self, searched: Candidate | None = None) -> list[Candidate]:
        """Returns one for each strategy, readout and preparation; for balanced, `searched`."""
        found = [self._get_row(scheme, searched) for scheme in self.list_schemes(self._is_noisy)]
        if searched and searched.scheme.strategy.fills_chip and searched not in found:
            found.append(searched)
        return list(filter(None, found))

    def list_references(self, searched: Candidate | None) -> list[Candidate]:
        """Returns merged and sequential under the caller's other options, and any baseline row."""
        base = Scheme(**self.options)
        strategies = [Strategy.MERGED, Strategy.SEQUENTIAL]
        if base.readout is Readout.OFFSET:
            strategies = [Strategy.MERGED]
        elif self.has_shots_by_execution:
            strategies = [base.strategy]
        schemes = [self._build_scheme(each, base.readout, base.prep) for each in strategies]
        schemes += [s for s in self.list_schemes(self._is_noisy) if s.strategy.is_baseline]
        rows = (
            (searched and self._skip_wide_scheme(scheme)) or self._get_row(scheme, searched)
            for scheme in dict.fromkeys(schemes)
        )
        return list(filter(None, rows))

    def _skip_wide_scheme(self, scheme: Scheme) -> Candidate | None:
        """Returns an uncompiled candidate if compiling would take seconds and give no forecast."""
        if scheme.strategy is not Strategy.MERGED or not self._is_noisy:
            return None
        config = self.build_config(scheme, bool(self.mitigate))
        plan = plan_network(
            self.sample.network, attrs.evolve(config, shots=(1,), shots_per_row=None)
        )
        width = max(layer.encoding.readout.width for layer in plan.layers)
        if not _MAX_FORECAST_WIDTH < width <= len(config.device.indices):
            return None
        reason = f"{width} qubits are too many for a forecast. `details=True` counts the gates."
        return self._create_candidate(attrs.evolve(plan, config=config), None, reason)

    @property
    def _is_noisy(self) -> bool:
        return not self.cost_model.device.calibration.is_noiseless

    def _get_row(self, scheme: Scheme, searched: Candidate | None) -> Candidate | None:
        """A scheme that fills the chip gets as many qubits as a `searched` one that does."""
        if not (searched and searched.scheme.strategy.fills_chip and scheme.strategy.fills_chip):
            return self.get_candidate(scheme)
        pack = searched.qubits or None if scheme.strategy.is_baseline else searched.scheme.pack
        scheme = attrs.evolve(scheme, pack=scheme.pack or pack)
        return searched if scheme == searched.scheme else self.get_candidate(scheme)

    def get_candidate(self, scheme: Scheme, mitigate: bool | None = None) -> Candidate | None:
        """`None` for compact preparation that was not requested, and is of no use."""
        return self._get_candidate(self.build_config(scheme, bool(mitigate or self.mitigate)))

    def get_probe(self, scheme: Scheme, mitigate: bool) -> Candidate | None:
        """As `get_candidate`, but without `shots_per_row`, which may be too few for `scheme`."""
        config = self.build_config(scheme, mitigate)
        if config.shots_per_row is not None:
            config = attrs.evolve(config, shots=(1,), shots_per_row=None)
        return self._get_candidate(config)

    def _get_candidate(self, config: ExecutionConfig) -> Candidate | None:
        if config not in self._candidates:
            _logger.info("Analyzing %s on %s.", config.scheme.options, config.device.name)
            self._candidates[config] = self._build_candidate(config)
            if self.progress:
                self.progress(1)
        return self._candidates[config]

    def _build_scheme(self, strategy: Strategy, readout: Readout, prep: Prep) -> Scheme:
        return Scheme(
            strategy=strategy,
            readout=readout,
            prep=prep,
            group=self.options.get("group") if strategy is Strategy.MERGED else None,
            pack=None if strategy is Strategy.PARALLEL else self.options.get("pack"),
        )

    def _build_candidate(self, config: ExecutionConfig) -> Candidate | None:
        network, scheme, analysis = self.sample.network, config.scheme, None
        is_optional = "prep" not in self.options and scheme.prep is Prep.COMPACT
        try:
            plan, reason = plan_network(network, config, self.row_count), None
        except InputError as error:
            if isinstance(error, DoesNotFitError):
                scheme = attrs.evolve(scheme, pack=1)
            elif config.shots_per_row is None:
                raise
            # The device or the total may suit another scheme. This plan only provides the counts.
            minimal = attrs.evolve(config, scheme=scheme, shots=(1,), shots_per_row=None)
            plan, reason = attrs.evolve(plan_network(network, minimal), config=config), str(error)
        try:
            if reason is None:
                plan.validate_sizes()  # No layer is compiled if another is too wide.
            if reason is None and (not is_optional or is_worth_fitting(plan.layers)):
                is_extended = self.options.get("strategy") == scheme.strategy
                analysis = analyze_network(plan, self.sample, is_extended=is_extended)
                reason = " ".join(analysis.notes) or None
        except DoesNotFitError as error:
            reason = str(error)
        if is_optional and analysis is None:
            return None
        return self._create_candidate(plan, analysis, reason)

    def _create_candidate(
        self, plan: NetworkPlan, analysis: NetworkAnalysis | None, reason: str | None
    ) -> Candidate:
        return Candidate(
            plan=plan,
            cost_model=self.cost_model,
            sample=self.sample,
            goal=self.goal,
            analysis=analysis,
            reason=reason,
            get_equal_shots=self.get_equal_shots,
        )
