import math
import sys

import pytest


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `qkan-cirq` in this process, and returns its exit status, stdout and stderr."""
    from qkan_cirq.cli import app, output

    # Otherwise stderr would depend on the speed of the machine.
    monkeypatch.setattr(output, "_PROGRESS_DELAY_SECONDS", math.inf)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["qkan-cirq", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            app.main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command
