"""How a job on this machine wakes the process that logs to MLflow, which otherwise sleeps."""

import socket
from collections.abc import Sequence
from contextlib import suppress

from mlp.results.paths import Workspace
from mlp.results.writing import write_text

HOST = "127.0.0.1"
LONGEST_SLEEP = 5.0
"""A job on another machine cannot ring, so the listener also looks after so many seconds."""


class Doorbell:
    def __init__(self, workspaces: Sequence[Workspace]) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((HOST, 0))
        for workspace in workspaces:
            write_text(
                workspace.signal("doorbell"),
                f"{socket.gethostname()} {self._socket.getsockname()[1]}",
            )

    def wait(self) -> None:
        """Until it rings. Rings that have piled up count as one."""
        self._socket.settimeout(LONGEST_SLEEP)
        with suppress(OSError):
            while True:
                self._socket.recv(1)
                self._socket.settimeout(0)


def ring(workspace: Workspace) -> None:
    with suppress(OSError, ValueError), socket.socket(type=socket.SOCK_DGRAM) as bell:
        host, port = workspace.signal("doorbell").read_text().split()
        if host == socket.gethostname():
            bell.sendto(b".", (HOST, int(port)))
