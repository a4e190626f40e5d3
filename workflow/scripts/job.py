"""Run one job: job.py STEP REQUEST LOG, as `snakemake -n -p` shows it.

Under a debugger, as in `python -m pdb job.py ...`, an error stops there and not in the log.

The library is loaded from beside this script. A conda environment need not have it installed, and
another installed version cannot stand in for it.
"""

import gc
import importlib
import importlib.util
import json
import os
import signal
import socket
import sys
from pathlib import Path


def hand_over(arguments: list[str]) -> int | None:
    """Have a warm process run the job. None if there is none, or it declines."""
    if not (address := json.loads(os.environ.get("LEAKLENS_WARM", "{}")).get(arguments[0])):
        return None
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            server.sendall(" ".join(arguments[:2]).encode().ljust(200)[:200])
            if not server.recv(1):
                return None
        except OSError:
            return None
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The job itself gets it too, and ends.
        socket.send_fds(server, [b"+"], [0, 1, 2])
        server.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        status = server.recv(1)
    return status[0] if status else 128 + signal.SIGKILL


def run_here(arguments: list[str]) -> int:
    """Run the job, or a warm process for jobs, in this process."""
    # Searching torch's and transformers' objects for cycles takes a third of a short job's time,
    # while they are imported and again at exit.
    gc.set_threshold(50_000)
    workflow = Path(__file__).resolve().parents[1]
    # A checkout has the package inside the workflow, and a wheel the workflow inside the package.
    package = workflow / "leaklens" if (workflow / "leaklens").is_dir() else workflow.parents[1]
    spec = importlib.util.spec_from_file_location("leaklens", package / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["leaklens"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["leaklens"])
    if arguments[0] == "--serve":
        status = importlib.import_module("leaklens.pipeline.execution.warm").serve(*arguments[1:])
    else:
        status = importlib.import_module("leaklens.pipeline.execution.runner").from_command_line(
            arguments
        )
    gc.freeze()
    return int(status)


if len(sys.argv) < 3 or (sys.argv[1] != "--serve" and len(sys.argv) != 4):
    sys.exit(__doc__)
handed_over = hand_over(sys.argv[1:])
sys.exit(run_here(sys.argv[1:]) if handed_over is None else handed_over)
