"""The loss as a function of the parameter vector, from exact or measured node sums.

Weights, inputs and results may have leading axes that index models.
"""

import concurrent.futures
import contextvars
from collections.abc import Callable, Iterator

import attrs
import numpy as np

from noise_models.simulators.threads import get_thread_count
from qkan_cirq.arrays import Floats
from qkan_cirq.model.forward import apply_activation, apply_fast_activation, run_forward_pass
from qkan_cirq.training.layer_pass import LayerPass, build_basis, run_exact_layer
from qkan_cirq.training.losses import LossFunction
from qkan_cirq.training.parameters import ParameterLayout, Weights

_BASIS_ENTRIES_PER_CHUNK = 1 << 17
_MIN_ROWS_PER_CHUNK = 256
# From this many rows times parameters, exact sums use threads and faster formulas. Those round
# differently, so smaller batches keep the arithmetic of the recorded experiments.
_MIN_LARGE_PRODUCT_COUNT = 1 << 24
_LARGE_CHUNK_FACTOR = 4


@attrs.frozen
class Objective:
    """A network's shape and loss, and the source of its node sums.

    Attributes:
        measure: Like `Executor.measure_layer`. Without it, the sums are exact.
        update_plan: Called with the weights before each forward pass.
    """

    layout: ParameterLayout
    loss: LossFunction
    measure: Callable[[int, Floats, Floats], tuple[Floats, Floats]] | None = None
    update_plan: Callable[[Weights], None] | None = None

    def map_chunks[Result](
        self,
        function: Callable[[slice, list[LayerPass], Floats], Result],
        weights: Weights,
        inputs: Floats,
    ) -> Iterator[Result]:
        """Yields `function(rows, passes, outputs)` for each cache-sized chunk, in order."""
        if self.update_plan is not None:
            self.update_plan(weights)
        row_count, entry_count = inputs.shape[-2], max(self.layout.shape) * (self.layout.degree + 1)
        is_large = self.measure is None and row_count * self.layout.size >= _MIN_LARGE_PRODUCT_COUNT
        chunk_size = max(_MIN_ROWS_PER_CHUNK, _BASIS_ENTRIES_PER_CHUNK // entry_count)
        chunk_size *= _LARGE_CHUNK_FACTOR if is_large else 1
        scale, shift = weights.scale[..., None, :], weights.shift[..., None, :]
        activate = apply_fast_activation if is_large else apply_activation

        def run_layer(index: int, coefficients: Floats, values: Floats) -> LayerPass:
            if self.measure is None:
                return run_exact_layer(coefficients, values, merge_constants=is_large)
            basis = build_basis(values, self.layout.degree)
            return LayerPass(values, basis, *self.measure(index, coefficients, values))

        def run_chunk(start: int) -> Result:
            rows = slice(start, min(start + chunk_size, row_count))
            passes = run_forward_pass(
                weights.coefficients, inputs[..., rows, :], run_layer, activate
            )
            return function(rows, passes, passes[-1].value * scale + shift)

        starts = range(0, row_count, chunk_size)
        if not is_large or (thread_count := get_thread_count()) == 1:
            yield from map(run_chunk, starts)
            return
        context = contextvars.copy_context()  # Holds `np.errstate`, which threads do not inherit.
        with concurrent.futures.ThreadPoolExecutor(thread_count) as pool:
            yield from pool.map(
                lambda start: context.copy().run(run_chunk, start),
                starts,
                buffersize=4 * thread_count,
            )

    def compute_outputs(self, parameters: Floats, inputs: Floats) -> Floats:
        """`[..., row, output]` for parameters `[..., parameter]` and inputs `[..., row, input]`."""
        weights = self.layout.unpack(parameters)
        chunks = self.map_chunks(lambda rows, passes, outputs: outputs, weights, inputs)
        return np.concatenate(list(chunks), axis=-2)

    def compute_loss(self, parameters: Floats, inputs: Floats, targets: Floats) -> Floats:
        return self.loss.compute_loss(self.compute_outputs(parameters, inputs), targets)
