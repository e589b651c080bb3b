"""Compilation, resource counts and cost estimates for Cirq circuits on real devices."""

import lazy_loader

# The names are listed in __init__.pyi. Cirq takes seconds to import, so they load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
