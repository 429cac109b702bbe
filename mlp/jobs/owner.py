"""Ending a process when the one that started it is killed, so that no orphan writes on."""

import os
import socket
import threading
import time

import psutil

VARIABLE = "MLP_OWNER"


def become_owner() -> None:
    """For the processes started from now on."""
    os.environ[VARIABLE] = f"{socket.gethostname()} {os.getpid()}"


def end_with_owner() -> None:
    """A job on another machine cannot see its owner, and runs on."""
    host, _, owner = os.environ.get(VARIABLE, "").rpartition(" ")
    if host == socket.gethostname():
        threading.Thread(target=_watch, args=(int(owner),), daemon=True).start()


def _watch(owner: int) -> None:
    try:
        process = psutil.Process(owner)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    except psutil.NoSuchProcess:
        pass
    os._exit(1)
