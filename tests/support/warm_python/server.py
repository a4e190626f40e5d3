"""Imports the libraries, and forks for each command that site/sitecustomize.py hands over."""

import atexit
import fcntl
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

MOST_BYTES, MOST_DESCRIPTORS = 2**18, 64


def import_libraries():
    # A pool of threads would be missing in a fork.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    gc.disable()
    importlib.import_module("first_uses").prepare()
    gc.freeze()
    gc.enable()


def serve(listener):
    """Return, in each fork, what to start. The server ends when its input does."""
    running = {}
    while True:
        callers = {caller: handle for handle, (_, caller) in running.items()}
        ready = select.select([sys.stdin, listener, *running, *callers], [], [])[0][0]
        if ready is sys.stdin:
            for handle in running:
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os._exit(0)
        elif ready is listener:
            caller, _ = listener.accept()
            message, descriptors, _, _ = socket.recv_fds(caller, MOST_BYTES, MOST_DESCRIPTORS)
            if not message:
                caller.close()
                continue
            if not (pid := os.fork()):
                for own in (listener, caller, *callers):
                    own.close()
                for handle in running:
                    os.close(handle)
                return marshal.loads(message), descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            running[os.pidfd_open(pid)] = pid, caller
        else:  # The fork has ended, or its caller has.
            handle = callers.get(ready, ready)
            signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)
            report_end(*running.pop(handle))


def report_end(pid, caller):
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with caller, suppress(OSError):
        caller.send(str(status).encode())


def take_the_callers_place(start, descriptors):
    numbers = start["descriptors"]
    aside = [fcntl.fcntl(one, fcntl.F_DUPFD, max(numbers) + 1) for one in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    for descriptor, number in zip(aside, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    with suppress(PermissionError):  # The caller is in another session.
        os.setpgid(0, start["group"])
    os.chdir(start["folder"])
    os.umask(start["umask"])
    os.environ.clear()
    os.environ.update(start["environment"])
    sys.path[:] = start["path"]
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Or a draw that lacks a seed would come out the same in every fork.
    sys.modules["numpy"].random.seed()
    sys.modules["torch"].default_generator.seed()
    if own_library := os.environ.get("WARM_PYTHON_OWN_LIBRARY"):
        if own_library == "first":
            del os.environ["WARM_PYTHON_OWN_LIBRARY"]
        for name in [name for name in sys.modules if name.partition(".")[0] == "leaklens"]:
            del sys.modules[name]


def run(first, *rest):
    """Do what `python` does with these arguments."""
    if first == "-m":
        sys.argv = list(rest)
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        sys.path.insert(0, "")
        exec(rest[0], {"__name__": "__main__"})
    else:
        sys.argv = [first, *rest]
        sys.path.insert(0, str(Path(first).resolve().parent))
        runpy.run_path(first, run_name="__main__")


def main():
    status = 1

    @atexit.register  # The first to be registered is the last to run.
    def end_without_unloading():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    listener = socket.socket(fileno=int(sys.argv[1]))
    import_libraries()
    start, descriptors = serve(listener)
    take_the_callers_place(start, descriptors)
    try:
        run(*start["arguments"])
        status = 0
    except SystemExit as end:
        status = (end.code or 0) if isinstance(end.code, int | None) else 1
        raise


main()
