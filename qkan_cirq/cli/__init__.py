"""The `qkan-cirq` command. Commands import Cirq lazily, so that `--help` starts quickly."""
