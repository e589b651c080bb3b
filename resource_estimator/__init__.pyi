from .devices.device import Device as Device
from .devices.catalog import load_device as load_device
from .compilation.compiler import CompiledCircuit as CompiledCircuit
from .compilation.compiler import CompileFor as CompileFor
from .compilation.compiler import compile_for as compile_for
from .compilation.errors import DoesNotFitError as DoesNotFitError
from .resources import Resources as Resources
