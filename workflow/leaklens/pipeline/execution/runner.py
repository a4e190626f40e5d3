"""Runs one job's `run`, and records how its outputs came to be."""

import importlib
import inspect
import logging
import os
import platform
import re
import resource
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any

from pydantic import validate_call

from leaklens.base.errors import InputError
from leaklens.base.progress import report_as, report_end
from leaklens.base.provenance import Provenance, Record, SourceRecord, measure
from leaklens.base.software import code_state, package_versions
from leaklens.base.storage import access
from leaklens.base.storage.files import checkpoint_path, remove_partials
from leaklens.pipeline.execution.devices import THREAD_VARIABLES, own_gpus
from leaklens.pipeline.execution.earlier_runs import show_alive
from leaklens.pipeline.execution.finished import Finished
from leaklens.pipeline.execution.logs import KILLED, JobLog, explain, note_failure
from leaklens.pipeline.plan.ledger import Ledger, fingerprint, record_sha256
from leaklens.pipeline.plan.request import Request

log = logging.getLogger(__name__)

_LATENCY_SECONDS = 60


def from_command_line(arguments: list[str]) -> int:
    module, file, *log_file = arguments
    _wait_for([Path(file)])
    if not Path(file).is_file():
        sys.exit(f"{file} does not exist. Run this in the folder in which Snakemake showed it.")
    text = Path(file).read_text(encoding="utf-8")
    request = Request.model_validate_json(text)
    if module != f"leaklens.pipeline.jobs.{request.job}":
        sys.exit(f"{file} is a request for leaklens.pipeline.jobs.{request.job}, not for {module}.")
    report_as(Path(file).name)
    status = main(text, Path(*log_file) if request.log is None else request.log)
    report_end(succeeded=status == 0)
    return status


def main(request_json: str, log_file: Path) -> int:
    request = Request.model_validate_json(request_json)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(request.runtime.threads)))
    if not request.fetches:
        os.environ["HF_HUB_OFFLINE"] = "1"
    access.apply(request.access)
    try:
        note_failure(request.results, request.title, KILLED)
        (_run_bundle if request.members else _run)(request, JobLog(request.title, log_file))
    except KeyboardInterrupt:
        note_failure(request.results, request.title, None)
        return 130
    except Exception as error:
        if _under_debugger():
            raise
        message = explain(error, personal=request.personal)
        log.error(message)
        message = f"{message} {getattr(error, 'unlogged', '')}".rstrip(" ")
        try:
            note_failure(request.results, request.title, message)
        except OSError:  # The disk is full.
            print(f"Failed: {request.title}: {message}", file=sys.stderr)
        return 1
    note_failure(request.results, request.title, None)
    return 0


def _run_bundle(bundle: Request, job_log: JobLog) -> None:
    finished, provenance = Finished(bundle.results), Provenance(bundle.results)
    for request in bundle.members:
        if not all(map(provenance.is_finished, request.output_files)):
            log.info(f"Reading {request.inputs['shard']}")
            job_log.warnings = []
            _run(request, job_log)
            finished.forget(request.output_files)  # Snakemake does not know them, so they stay.
    bundle.output_files[0].touch()
    finished.keep(bundle.output_files)


def _run(request: Request, job_log: JobLog) -> None:
    started, clock = datetime.now(UTC), time.monotonic()
    provenance = Provenance(request.results)
    finished = Finished(request.results)
    if finished.restore(request.output_files):
        log.info("An earlier run finished this job, so its output is used.")
        return
    if "SLURM_JOB_ID" not in os.environ:
        show_alive()
    _wait_for(request.prerequisites)
    _check_sources(request)
    _check_declared_hashes(request)
    for output in request.output_files:
        remove_partials(output)
    with own_gpus(request.runtime.gpus) as gpus:
        notes = dict(checked_call(request, gpus)() or {})
    _check_sources(request)
    key = str(request.inputs.get("mask_key"))  # No job makes it, so it has no record.
    names = [provenance.name_of(path) for path in request.prerequisites if str(path) != key]
    shared = {
        "job": request.job,
        "wildcards": request.wildcards,
        "stage_version": request.version,
        "settings": request.settings,
        "inputs": {name: getattr(provenance.read(name), "sha256", None) for name in names},
        "sources": _record_sources(request, notes),
        "notes": notes,
        "warnings": job_log.warnings,
        "code": code_state(),
        "packages": package_versions(only_imported=True),
        "host": platform.node(),
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "threads": request.runtime.threads,
        "started": started.isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - clock, 2),
        "peak_memory_mb": _peak_memory_mb(),
    }
    for output in request.output_files:
        request.access.settle(output)
        sha256, size = measure(output)
        provenance.write(output, Record.model_validate({"sha256": sha256, "bytes": size, **shared}))
    if request.version is not None:
        finished.keep(request.output_files)
    for output in request.output_files:
        checkpoint_path(output).unlink(missing_ok=True)


def _wait_for(files: list[Path]) -> None:
    """A network file system may show a node a new file only after a while."""
    deadline = time.monotonic() + _LATENCY_SECONDS * ("SLURM_JOB_ID" in os.environ)
    while time.monotonic() < deadline and not all(file.exists() for file in files):
        time.sleep(1)


def checked_call(request: Request, gpus: int) -> Callable[[], dict[str, Any] | None]:
    """The job's `run` with its arguments, converted to their annotated types and checked."""
    run = importlib.import_module(f"leaklens.pipeline.jobs.{request.job}").run
    parameters = inspect.signature(run).parameters
    arguments: dict[str, Any] = {}
    for given in (request.inputs, request.outputs, request.settings, request.options):
        if twice := arguments.keys() & given.keys():
            raise TypeError(f"{request.job} is given {sorted(twice)} twice")
        arguments |= given
    on_request = {
        **request.wildcards,
        "results": request.results,
        "threads": request.runtime.threads,
        "runtime": request.runtime.model_copy(update={"gpus": gpus}),
    }
    arguments = {name: on_request[name] for name in parameters & on_request.keys()} | arguments

    @wraps(run)
    def bind(**converted: Any) -> Callable[[], dict[str, Any] | None]:
        return partial(run, **converted)

    return validate_call(bind)(**arguments)


def _under_debugger() -> bool:
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return any(frame.f_globals.get("__name__") in ("bdb", "pydevd") for frame in frames)


def _check_sources(request: Request) -> None:
    for _, source in request.sources:
        for path, seen in source.watched.items():
            if fingerprint(Path(path))[: len(seen)] != seen:
                raise InputError(
                    f"{path} changed while the workflow was running. Start the workflow again."
                )


def _check_declared_hashes(request: Request) -> None:
    ledger = Ledger(request.results / "work/files")
    for _, source in request.sources:
        for path, declared in source.declared.items():
            if (found := ledger.file(Path(path)).sha256) != declared:
                raise InputError(
                    f"{path} has the sha256 {found}, and `downloads` declares {declared}. Delete a "
                    "damaged download to have it fetched again, or correct the config."
                )


def _record_sources(request: Request, notes: dict[str, Any]) -> dict[str, list[SourceRecord]]:
    records = defaultdict(list)
    for name, source in request.sources:
        sha256 = source.sha256
        if name == "shard" and "sha256" in notes:
            sha256 = notes["sha256"]
            if source.entry is not None:
                record_sha256(source.entry, notes["sha256"])
        records[name].append(SourceRecord(path=str(source.path), key=source.key, sha256=sha256))
    return records


def _peak_memory_mb() -> int:
    # On Linux, ru_maxrss starts at the peak of the process that launched this one.
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return int(peak[1]) // 1024
    unit = 2**20 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // unit
