"""Hands a starting Python's command to the server of `warm_python`, and ends as that command does."""

import _socket  # `socket` would double the time that this process takes.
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
        "descriptors": descriptors,
    }
    server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    server.connect(address)
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array.array("i", descriptors))
    server.sendmsg([marshal.dumps(start)], [rights])
    status = int(server.recv(16) or 1)
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)


def is_plain_command(arguments):
    return bool(arguments) and (arguments[0] in ("-m", "-c") or not arguments[0].startswith("-"))


if os.environ.get("WARM_PYTHON_PREFIX") == sys.prefix and is_plain_command(sys.orig_argv[1:]):
    hand_over(os.environ["WARM_PYTHON_ADDRESS"])
