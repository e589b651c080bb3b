"""Builds and compiles functions that process several runs at once, one in each SIMD lane.

A value is a scalar or a vector with an entry per lane, and scalars are broadcast. One kernel thus
serves eight runs or one, with identical arithmetic. LLVM IR is emitted directly because the
auto-vectorizer fails on 16 strided in-place streams, and because compiling it takes less time
than importing Numba.
"""

import ctypes
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numpy.typing import NDArray

LANES = 8
KEEP = -1  # In a pattern: a coefficient that is known to be 1.
INTEGER, SCALAR = ir.IntType(64), ir.DoubleType()

type Index = int | ir.Value
type Values = Sequence[ir.Value]

# Taylor series of cos(pi x) and sin(pi x) / x in x**2, exact to rounding for |x| <= 1/2.
_COSINE, _SINE = (
    [(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(first, 22, 2)]
    for first in (0, 1)
)


class Emitter(ir.IRBuilder):
    """The body of a function whose arguments are integers or addresses of arrays."""

    def __init__(self, argument_count: int, lane_count: int) -> None:
        signature = ir.FunctionType(ir.VoidType(), [INTEGER] * argument_count)
        super().__init__(ir.Function(ir.Module(), signature, "kernel").append_basic_block())
        self.lanes = SCALAR if lane_count == 1 else ir.VectorType(SCALAR, lane_count)

    def compile_function(self) -> Any:
        """Returns a ctypes function for this CPU. Calls release the GIL."""
        self.ret_void()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            jit=True,
        )
        module, passes = binding.parse_assembly(str(self.module)), binding.ModulePassManager()
        passes.add_sroa_pass()  # Moves `alloca` variables to CPU registers.
        passes.run(module, binding.PassBuilder(machine, binding.PipelineTuningOptions()))
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(self.function.args))
        function: Any = prototype(engine.get_function_address("kernel"))
        function.engine = engine  # Owns the machine code.
        return function

    def call_address(self, address: ir.Value, *arguments: ir.Value) -> None:
        signature = ir.FunctionType(ir.VoidType(), [INTEGER] * len(arguments))
        self.call(self.inttoptr(address, signature.as_pointer()), arguments)

    def iterate(self, start: Index, stop: Index, stride: int = 1) -> Iterator[ir.Value]:
        """The body of a `for` statement over this is emitted once, inside a run-time loop."""
        entry, (header, body, end) = self.block, (self.append_basic_block() for _ in range(3))
        self.branch(header)
        self.position_at_end(header)
        index = self.phi(INTEGER)
        index.add_incoming(_to_value(start), entry)
        self.cbranch(self.icmp_signed("<", index, _to_value(stop)), body, end)
        self.position_at_end(body)
        yield index
        index.add_incoming(self.add(index, INTEGER(stride)), self.block)
        self.branch(header)
        self.position_at_end(end)

    def map_if(
        self, condition: ir.Value, function: Callable[[Values], Values], values: Values
    ) -> Values:
        """Returns `function(values) if condition else values`."""
        entry = self.block
        with self.if_then(condition):
            results, last = function(values), self.block
        merged = [self.phi(value.type) for value in values]
        for phi, value, result in zip(merged, values, results, strict=True):
            phi.add_incoming(value, entry)
            phi.add_incoming(result, last)
        return merged

    def broadcast(self, value: ir.Value | float, value_type: ir.Type) -> ir.Value:
        value = SCALAR(value) if isinstance(value, float) else value
        if value.type == value_type:
            return value
        first = self.insert_element(self.lanes(None), value, INTEGER(0))
        return self.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    def multiply(self, value: ir.Value, factor: ir.Value | float) -> ir.Value:
        return self.fmul(value, self.broadcast(factor, value.type))

    def call_intrinsic(self, name: str, value: ir.Value, *others: ir.Value | float) -> ir.Value:
        name = f"llvm.{name}.{'f64' if value.type == SCALAR else f'v{LANES}f64'}"
        function = self.module.globals.get(name) or ir.Function(
            self.module, ir.FunctionType(value.type, [value.type] * (1 + len(others))), name
        )
        return self.call(function, [value, *(self.broadcast(x, value.type) for x in others)])

    def apply_matrix(
        self, pattern: NDArray[np.int_], coefficients: Array | Values, values: Values
    ) -> Values:
        """An unrolled product. A pattern entry n > 0 denotes `coefficients[n - 1]`; 0 is zero."""
        # Loading each coefficient at its first use keeps it from occupying a CPU register.
        get_factor = functools.cache(lambda n: self.broadcast(coefficients[n - 1], self.lanes))
        totals = []
        for row in pattern.tolist():
            total = values[row.index(KEEP)] if KEEP in row else None
            for position, value in zip(row, values, strict=True):
                if position > 0 and total is None:
                    total = self.fmul(value, get_factor(position))
                elif position > 0:
                    total = self.call_intrinsic("fmuladd", value, get_factor(position), total)
            totals.append(total)
        return totals

    def compute_cos_sin(self, turns: ir.Value) -> Values:
        """Returns (cos, sin, -sin). A libm call would cost more than the gate."""
        x = self.fsub(turns, self.call_intrinsic("rint", turns))
        half_cosine = self._evaluate_polynomial(self.fmul(x, x), _COSINE)
        half_sine = self.fmul(x, self._evaluate_polynomial(self.fmul(x, x), _SINE))
        sine = self.multiply(self.fmul(half_sine, half_cosine), 2.0)
        cosine = self.call_intrinsic("fmuladd", self.multiply(half_sine, -2.0), half_sine, 1.0)
        return [cosine, sine, self.multiply(sine, -1.0)]

    def _evaluate_polynomial(self, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
        total = self.broadcast(coefficients[-1], x.type)
        for coefficient in reversed(coefficients[:-1]):
            total = self.call_intrinsic("fmuladd", total, x, coefficient)
        return total


class Array:
    """A pointer, as in C: indexing emits a load or a store, and addition an offset."""

    def __init__(self, emit: Emitter, address: ir.Value, element_type: ir.Type) -> None:
        is_pointer = isinstance(address.type, ir.PointerType)
        self._emit, self._type = emit, element_type
        self.pointer = address if is_pointer else emit.inttoptr(address, element_type.as_pointer())

    def __add__(self, index: Index) -> Array:
        return Array(self._emit, self._emit.gep(self.pointer, [_to_value(index)]), self._type)

    def __getitem__(self, index: Index) -> ir.Value:
        return self._emit.load((self + index).pointer, align=8)

    def __setitem__(self, index: Index, value: ir.Value | float) -> None:
        self._emit.store(self._emit.broadcast(value, self._type), (self + index).pointer, align=8)

    def gather(self, count: int, offsets: Array | None = None) -> Values:
        """Loads the elements at `offsets[:count]`, by default consecutive ones."""
        return [self[offsets[index] if offsets else index] for index in range(count)]

    def scatter(self, values: Values, offsets: Array | None = None) -> None:
        for index, value in enumerate(values):
            self[offsets[index] if offsets else index] = value


def _to_value(index: Index) -> ir.Value:
    return INTEGER(index) if isinstance(index, int) else index
