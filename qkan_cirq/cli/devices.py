from qkan_cirq.cli import options
from resource_estimator.reporting.document import Document, Format


def run_devices(*, format: options.FormatOption = Format.TABLE) -> Document:
    """List the built-in devices with their median calibration values."""
    from resource_estimator.devices.registry import list_devices
    from resource_estimator.reporting.device_list import build_devices_document

    return build_devices_document(list_devices())
