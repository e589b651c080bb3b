import subprocess

import pytest

from resource_estimator import load_device
from resource_estimator.devices.registry import build_registry_entry
from resource_estimator.reporting.device_list import build_devices_document
from resource_estimator.reporting.document import Document, Table
from resource_estimator.reporting.formatting import format_duration
from resource_estimator.reporting.renderers import render_document


def test_durations_are_formatted_with_scaled_units():
    texts = [format_duration(seconds) for seconds in (0, 960e-9, 0.0125, 90, 2 * 86_400)]
    assert texts == ["0 s", "960 ns", "12.5 ms", "1.5 min", "2 days"]


def test_wide_table_is_split_with_repeated_key_column():
    table = Table("", ["key", *"abcdef"], [["row", *(letter * 30 for letter in "abcdef")]])
    lines = render_document(Document(title="t", tables=[table])).splitlines()
    assert max(map(len, lines)) <= 100
    assert [line.split() for line in lines if line.startswith("row")] == [
        ["row", *(letter * 30 for letter in part)] for part in ("abc", "def")
    ]


def test_wrapped_options_are_valid_shell_arguments():
    options = "--shots " + ":".join(map(str, range(10_000, 10_040)))
    printed = render_document(Document(title=f"Add: {options}")).removeprefix("Add:\n")
    assert max(map(len, printed.splitlines())) <= 100
    assert subprocess.check_output(["sh", "-c", f"echo {printed}"], text=True) == f"{options}\n"


@pytest.mark.parametrize("format", ["table", "json", "csv", "md", "html", "latex"])
def test_device_list_renders_in_each_format(format):
    text = render_document(
        build_devices_document([build_registry_entry(load_device("willow"))]), format
    )
    assert "willow" in text
    assert "105" in text
    assert format == "csv" or "ibm extra" in text
