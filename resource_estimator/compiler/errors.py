"""Compiler exceptions."""

from noise_models.errors import InputError


class DoesNotFitError(InputError):
    """The circuit requires more usable, connected qubits than the device has."""
