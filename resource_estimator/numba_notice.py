"""A log message that explains the pause while Numba fills its cache."""

import logging

import attrs
from numba.core import event


@attrs.frozen
class _CompilationNotice(event.Listener):
    kernel: object
    subject: str

    def on_start(self, event: event.Event) -> None:
        if event.data["dispatcher"] is self.kernel:
            logging.getLogger(self.kernel.__module__).warning(
                "Compiling %s. This takes a few seconds, once per installation.", self.subject
            )

    def on_end(self, event: event.Event) -> None:
        pass


def announce_compilation(kernel: object, subject: str) -> None:
    event.register("numba:compile", _CompilationNotice(kernel, subject))
