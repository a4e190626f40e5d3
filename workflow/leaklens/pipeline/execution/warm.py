"""Processes that import the libraries once for a whole local run, and fork for each job.

Importing torch and transformers takes longer than a small model's answers, and importing polars
longer than most tables. scripts/job.py hands its job over where it can, and otherwise runs it itself.
"""

import ast
import atexit
import gc
import importlib
import inspect
import json
import logging
import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import textwrap
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.base.locations import JOB_SCRIPT
from leaklens.pipeline.execution.devices import THREAD_VARIABLES, visible_gpus

if TYPE_CHECKING:
    from leaklens.pipeline.plan.step import Step

SOCKETS = "LEAKLENS_WARM"
"""The variable that holds each step's socket, as JSON."""

_MODEL_LIBRARIES = (
    "leaklens.models.inference.generate",
    *("transformers.modeling_utils", "transformers.modeling_layers", "transformers.masking_utils"),
    "transformers.generation.utils",
)
# peft imports bitsandbytes for every adapter, if it is installed.
_ADAPTER_LIBRARIES = ("leaklens.models.inference.adapters", "bitsandbytes")
_FEWEST_JOBS = 2
_JOIN_SECONDS = 1
# The tokenizers' pool of threads would not survive a fork. Each job gets its own environment.
_SERVING = {"HF_HUB_OFFLINE": "1", "TOKENIZERS_PARALLELISM": "false"}
_HEADER_BYTES = 200


def start(steps: Iterable["type[Step]"]) -> None:
    """Start the processes for a run, given the step of each job to come."""
    # The hub's client reads its settings as it is imported, and a fetch needs it switched on.
    offline, sockets = [step for step in steps if not step.fetches], dict[str, str]()
    for runs_model, libraries in ((False, ()), (True, _MODEL_LIBRARIES)):
        names = [step.name for step in offline if step.runs_model == runs_model]
        if len(names) >= _FEWEST_JOBS and (address := _address(libraries)):
            sockets |= dict.fromkeys(names, address)
    os.environ[SOCKETS] = json.dumps(sockets)


def start_early(arguments: Sequence[str]) -> None:
    """Import torch on a spare core while Snakemake starts, if all of a study is to run here."""
    options, values = arguments[::2], arguments[1::2]
    if len(options) == len(values) and set(options) <= {"--configfile", "--cores", "-c"}:
        _address(_MODEL_LIBRARIES)


@cache
def _address(libraries: tuple[str, ...]) -> str | None:
    """Give the socket of the process with these libraries, which the first call starts."""
    if sys.platform != "linux" or (libraries and visible_gpus()):  # CUDA does not survive a fork.
        return None
    folder = tempfile.mkdtemp(prefix="leaklens")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/jobs")
        listener.listen(socket.SOMAXCONN)
        _launch(listener, libraries)
        return address
    return None


def _launch(listener: socket.socket, libraries: tuple[str, ...]) -> None:
    server = subprocess.Popen(
        [sys.executable, JOB_SCRIPT, "--serve", str(listener.fileno()), *libraries],
        env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | _SERVING,
        stdin=subprocess.PIPE,  # It closes when Snakemake ends, however that ends.
        stdout=subprocess.DEVNULL,
        pass_fds=[listener.fileno()],
    )
    atexit.register(server.kill)


def serve(descriptor: str, *libraries: str) -> int:
    """Import the libraries, then fork for each job that calls on the socket until the run ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in ("leaklens.pipeline.execution.runner", *libraries):
        importlib.import_module(name)
    server = _Server("", _Handler, bind_and_activate=False)
    server.socket = socket.socket(fileno=int(descriptor))
    while sys.stdin not in select.select([sys.stdin, server.socket], [], [])[0]:
        server.handle_request()
        server.collect_children()
    return 0


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = 10_000  # Snakemake decides how many run at once.

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Import the job's libraries here, and load its model, so that the next job finds both."""
        from leaklens.pipeline.steps import STEPS

        header = request.recv(_HEADER_BYTES, socket.MSG_WAITALL).decode(errors="replace")
        step, _, request_file = header.strip().partition(" ")
        try:
            _import_libraries_of(step)
        except Exception:  # The job will meet it again in a process of its own, and report it.
            return False
        if STEPS[step].runs_model:
            with suppress(Exception):  # The job will meet that too.
                _prepare_model_of(Path(request_file))
        gc.freeze()
        return _may_fork()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.request.sendall(b"+")
        _, streams, _, _ = socket.recv_fds(self.request, 1, 3)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        arguments, environment = json.loads(self.request.makefile().readline())
        os.environ.clear()
        os.environ.update(environment)
        threading.Thread(target=self._end_with_the_caller, daemon=True).start()
        status = importlib.import_module("leaklens.pipeline.execution.runner").from_command_line(
            arguments
        )
        logging.shutdown()
        self.request.sendall(bytes([status]))

    def _end_with_the_caller(self) -> None:
        with suppress(OSError):
            self.request.recv(1)
        os.kill(os.getpid(), signal.SIGKILL)


@cache
def _import_libraries_of(step: str) -> None:
    """Run the import statements inside a step's functions."""
    from leaklens.pipeline.steps import STEPS

    for function in STEPS[step].functions():
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                exec(ast.unparse(node), {})


def _prepare_model_of(request_file: Path) -> None:
    """Load a model once for all the jobs that ask it, or else import what an adapter needs.

    Each job has the model in its own fork, whatever it does to it.
    """
    from leaklens.models import keep_loaded, read_card
    from leaklens.pipeline.plan.request import Request

    # Or the progress bar of peft's merge leaves a thread, and no fork is safe.
    importlib.import_module("tqdm").tqdm.monitor_interval = 0
    request = Request.model_validate_json(request_file.read_bytes())
    if request.options.get("server") is not None or request.runtime.device == "cuda":
        return
    card = read_card(Path(str(request.inputs["card"])))
    if request.job == "generate":
        settings: Any = request.settings["settings"]
        runtime = request.runtime.model_copy(update={"gpus": 0})
        keep_loaded(str(request.inputs["model"]), card, settings["dtype"], runtime)
        for thread in threading.enumerate()[1:]:  # Those that read the weights.
            thread.join(_JOIN_SECONDS)
    elif card.base is not None:
        for name in _ADAPTER_LIBRARIES:
            importlib.import_module(name)


def _may_fork() -> bool:
    """Whether this process has no pool of threads, which would be missing in a child."""
    names = [(task / "comm").read_text() for task in Path("/proc/self/task").iterdir()]
    return sum(not name.startswith(("jemalloc", "polars-ooc-clea")) for name in names) == 1
