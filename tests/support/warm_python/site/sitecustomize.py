"""Hands a starting Python's command to the server of `warm_python`, and ends as that command does."""

import _signal  # `signal` and `socket` would double the time that this process takes.
import _socket
import array
import marshal
import os
import sys


def open_descriptors():
    listed = [int(name) for name in os.listdir("/proc/self/fd")]  # noqa: PTH208
    return [number for number in listed if os.path.lexists(f"/proc/self/fd/{number}")]


def hand_over(address):
    descriptors = open_descriptors()
    os.umask(umask := os.umask(0))
    start = {
        "arguments": sys.orig_argv[1:],
        "path": sys.path,
        "environment": dict(os.environ),
        "folder": os.getcwd(),  # noqa: PTH109
        "umask": umask,
        "group": os.getpgrp(),
        "descriptors": descriptors,
    }
    _signal.signal(_signal.SIGINT, _signal.SIG_IGN)  # The fork gets it too, and ends.
    server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    server.connect(address)
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", descriptors))
    server.sendmsg([marshal.dumps(start)], [rights])
    status = int(server.recv(16) or 1)
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)


def gains_by_it(arguments):
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-m", "-c")):
        return False  # A fork cannot take the interpreter's own options.
    # Such a job imports nothing, since it goes to the workflow's own warm process.
    return len(arguments) < 2 or f'"{arguments[1]}"' not in os.environ.get("LEAKLENS_WARM", "")


if os.environ.get("WARM_PYTHON_PREFIX") == sys.prefix and gains_by_it(sys.orig_argv[1:]):
    hand_over(os.environ["WARM_PYTHON_ADDRESS"])
