"""Opens a provider by name. A vendor's SDK is imported only when it is used."""

import pkgutil
from collections.abc import Callable

from noise_models.errors import InputError, format_install_hint
from qkan_cirq.backends.local import LocalProvider
from qkan_cirq.backends.provider import Provider
from qkan_cirq.jobs.choices import ProviderName
from resource_estimator.devices.registry import DeviceSpec

_CLASS_NAMES = {"ibm": "IBMProvider", "braket": "BraketProvider", "google": "GoogleProvider"}


def open_provider(
    provider: str | Provider,
    device: DeviceSpec,
    engine: str = "auto",
    progress: Callable[[int], object] | None = None,
) -> Provider:
    if isinstance(provider, Provider):
        if device is not None:
            raise InputError(
                f"`provider` already has the device {provider.device_id}. Omit `device`."
            )
        return provider
    name = ProviderName(provider)
    if name is ProviderName.LOCAL:
        return LocalProvider(device, engine, progress)
    if not isinstance(device, str):
        raise InputError(
            f"With `provider='{name}'`, `device` must be the provider's name of a live device, "
            f"without noise overrides, got {device!r:.80}."
        )
    try:
        provider_type = pkgutil.resolve_name(f"qkan_cirq.backends.{name}:{_CLASS_NAMES[name]}")
    except ModuleNotFoundError as error:
        raise ImportError(
            f"`provider='{name}'` needs the module {error.name}. {format_install_hint(name)}"
        ) from None
    return provider_type(device)
