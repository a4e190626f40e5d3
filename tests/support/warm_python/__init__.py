"""Pythons that start with every library imported, for tests that run commands.

Importing Snakemake, torch and the library takes longer than a small study does. Under
`environment()`, a Python that starts hands its command to a server, which has imported them once
and forks. So does each Python that the command starts in turn.

A fork joins its caller's process group. It is not the caller's child, and has the server's limits,
user and hash seed. A test of those, or of what a command imports, starts its Python `COLD`.
"""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from leaklens.pipeline.execution.devices import visible_gpus

COLD = {"WARM_PYTHON_ADDRESS": ""}
"""These variables make a Python start in the usual way."""
OWN_LIBRARY = {"WARM_PYTHON_OWN_LIBRARY": "all"}
"""These are for a command that imports another copy of leaklens, as do its jobs."""
OWN_PLAN = {"WARM_PYTHON_OWN_LIBRARY": "first"}
"""These are for a copy that differs only in what it plans. Its jobs use the server's leaklens."""

_HERE = Path(__file__).parent


def environment(changes=None):
    """Return this process's environment, with `changes` and what makes a Python start warm."""
    changes = changes or {}
    # The hub's client has read these in the server.
    moves_the_hub = {"HF_HOME", "HF_ENDPOINT"} & changes.keys()
    if not _can_fork() or moves_the_hub or COLD.items() <= changes.items():
        return os.environ | changes
    path = filter(None, [str(_HERE / "site"), os.environ.get("PYTHONPATH")])
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(path),
        "WARM_PYTHON_PREFIX": sys.prefix,
        "WARM_PYTHON_ADDRESS": _server_address(),
        **changes,
    }


@cache
def _can_fork():
    try:
        os.close(os.pidfd_open(os.getpid()))  # The server waits on these, which are Linux's own.
    except (AttributeError, OSError):
        return False
    return not visible_gpus()  # CUDA does not survive a fork.


@cache
def _server_address():
    folder = tempfile.mkdtemp(prefix="warm")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address := f"{folder}/python")
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, _HERE / "server.py", str(listener.fileno())],
            cwd=folder,
            stdin=subprocess.PIPE,  # It closes when the tests end, however they end.
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)
    return address
