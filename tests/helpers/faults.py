"""Injects a fault before and after every step of a run, and repeats the run until it ends."""

import contextlib
import socket
from pathlib import Path

import pytest

from qkan_cirq.jobs import job_store, manifest
from qkan_cirq.training import checkpoint


class Killed(Exception):
    """Stands for the end of the process. The product catches no such exception."""


class FaultInjector:
    """Raises `error` the first time that each step begins, and the first time that it ends."""

    def __init__(self, error):
        self.error, self.visited_points = error, set()

    @contextlib.contextmanager
    def intercept(self, step):
        self._visit_point("before", step)
        yield
        self._visit_point("after", step)

    def intercept_writes(self, monkeypatch):
        write_atomically = job_store.write_atomically

        def write_with_faults(path, content):
            name = Path(path).name
            # A state is written several times. Its first key is the state, before any timestamp.
            version = content[:20] if name.startswith("state") else len(content) // 100
            with self.intercept(f"write {name} {version}"):
                write_atomically(path, content)

        for module in job_store, manifest, checkpoint:
            monkeypatch.setattr(module, "write_atomically", write_with_faults)

    def repeat_until_done(self, function, expected_errors):
        while True:
            point_count = len(self.visited_points)
            try:
                return function()
            except expected_errors:
                if len(self.visited_points) == point_count:
                    raise

    def _visit_point(self, *point):
        if point not in self.visited_points:
            self.visited_points.add(point)
            raise self.error


@pytest.fixture(autouse=True)
def block_network(monkeypatch):
    """Import it into a test module to apply it there."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    for owner, name in (socket.socket, "connect"), (socket, "getaddrinfo"):
        monkeypatch.setattr(owner, name, lambda *a, **k: pytest.fail("A test used the network."))
