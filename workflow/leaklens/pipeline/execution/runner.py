"""Runs one job, and records how its outputs came to be."""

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
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any

from pydantic import validate_call

from leaklens.base import (
    InputError,
    Provenance,
    Record,
    SourceRecord,
    code_state,
    measure,
    package_versions,
    report_as,
    report_end,
)
from leaklens.base.storage import access, checkpoint_path, remove_partials
from leaklens.config import Config
from leaklens.pipeline.execution.devices import THREAD_VARIABLES, own_gpus
from leaklens.pipeline.execution.earlier_runs import show_alive
from leaklens.pipeline.execution.finished import Finished
from leaklens.pipeline.execution.lifeline import end_with_the_run
from leaklens.pipeline.execution.logs import KILLED, JobLog, explain, note_failure
from leaklens.pipeline.plan.analysis import Analysis
from leaklens.pipeline.plan.ledger import Ledger, fingerprint, record_sha256
from leaklens.pipeline.plan.request import Request
from leaklens.pipeline.plan.step import Notes, Together
from leaklens.pipeline.plan.stored import StoredStudy, without_keys
from leaklens.pipeline.steps import STEPS

log = logging.getLogger(__name__)

_LATENCY_SECONDS = 60
# oneDNN, and torch in front of it, keep the kernels of the last 1,024 shapes of product. Batches of
# texts seldom repeat a shape, so that would take hundreds of megabytes in a long job.
_FEW_KEPT_KERNELS = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}


def from_command_line(arguments: list[str]) -> int:
    """Run the job that a command names by its step, its request and its log. Return the status."""
    step, file, log_file = arguments
    _wait_for([Path(file)])
    if not Path(file).is_file():
        sys.exit(f"{file} does not exist. Run this in the folder in which Snakemake showed it.")
    request = Request.model_validate_json(Path(file).read_bytes())
    if step != request.job:
        sys.exit(f"{file} is a request for {request.job}, not for {step}.")
    report_as(Path(file).name)
    status = _run_and_explain(request, Path(log_file))
    report_end(succeeded=status == 0)
    return status


def _run_and_explain(request: Request, log_file: Path) -> int:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(request.runtime.threads)))
    os.environ.update(_FEW_KEPT_KERNELS)
    if not STEPS[request.job].fetches:
        os.environ["HF_HUB_OFFLINE"] = "1"
    access.apply(request.access)
    try:
        note_failure(request.results, request.title, KILLED)
        end_with_the_run(lambda: note_failure(request.results, request.title, None))
        job_log = JobLog(request.title, log_file)
        if "SLURM_JOB_ID" not in os.environ:
            show_alive()
        if request.members:
            _run_bundle(request, job_log)
        elif issubclass(STEPS[request.job], Analysis):
            _run_analysis(request, job_log)
        else:
            _run(request, job_log)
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
            is_bad_input = isinstance(error, InputError)
            note_failure(request.results, request.title, message, is_bad_input=is_bad_input)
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


def _run_analysis(request: Request, job_log: JobLog) -> None:
    """Call each function in turn, and record its outputs with the files that it read."""
    _prepare(request)
    functions = {function.__name__: function for function in STEPS[request.job].functions()}
    config = Config.model_validate(request.options["config"])
    files, sources = without_keys(request.prerequisites), defaultdict(list)
    for name, source in request.sources:
        sources[name].append(source.path)
    for call in request.calls:
        started, job_log.warnings = datetime.now(UTC), []
        study = StoredStudy(config, files, request.options["shards"], sources)
        notes = functions[call.function](study, **call.wildcards, **call.outputs)
        own = {"job": call.function, "wildcards": call.wildcards, "outputs": call.outputs}
        used = {"prerequisites": list(study.read), "settings": study.settings}
        part = request.model_copy(update=own | used)
        _record(part, notes or {}, job_log.warnings, started)
        files |= without_keys(part.output_files)


def _run(request: Request, job_log: JobLog) -> None:
    started, finished = datetime.now(UTC), Finished(request.results)
    if finished.restore(request.output_files):
        log.info("An earlier run finished this job, so its output is used.")
        return
    _prepare(request)
    with own_gpus(request.runtime.gpus) as gpus:
        notes = checked_call(request, gpus)()
    _record(request, notes or {}, job_log.warnings, started)
    if request.version is not None:
        finished.keep(request.output_files)
    for output in request.output_files:
        checkpoint_path(output).unlink(missing_ok=True)


def _prepare(request: Request) -> None:
    _wait_for(request.prerequisites)
    _check_sources(request)
    _check_declared_hashes(request)
    for output in request.output_files:
        remove_partials(output)


def _record(request: Request, notes: Notes, warnings: list[str], started: datetime) -> None:
    """Write a record of how each output came to be, unless a source changed in the meantime."""
    _check_sources(request)
    provenance = Provenance(request.results)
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
        "warnings": warnings,
        "code": code_state(),
        "packages": package_versions(only_imported=True),
        "host": platform.node(),
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "threads": request.runtime.threads,
        "started": started.isoformat(timespec="seconds"),
        "seconds": round((datetime.now(UTC) - started).total_seconds(), 2),
        "peak_memory_mb": _peak_memory_mb(),
    }
    for output in request.output_files:
        request.access.settle(output)
        sha256, size = measure(output)
        provenance.write(output, Record.model_validate({"sha256": sha256, "bytes": size, **shared}))


def _wait_for(files: list[Path]) -> None:
    """Wait for files, which a network file system may show a node only after a while."""
    deadline = time.monotonic() + _LATENCY_SECONDS * ("SLURM_JOB_ID" in os.environ)
    while time.monotonic() < deadline and not all(file.exists() for file in files):
        time.sleep(1)


def checked_call(request: Request, gpus: int) -> Callable[[], Notes | None]:
    """Bind the step's `run` to its arguments, converted to their annotated types and checked."""
    run = STEPS[request.job].run
    parameters = inspect.signature(run).parameters
    arguments: dict[str, Any] = {}
    for given in (request.inputs, request.outputs, request.settings, request.options):
        if twice := arguments.keys() & given.keys():
            raise TypeError(f"{request.job} is given {sorted(twice)} twice")
        arguments |= given
    on_request = {
        **request.wildcards,
        "results": request.results,
        "earlier": list(_intact(request)),
        "threads": request.runtime.threads,
        "runtime": request.runtime.model_copy(update={"gpus": gpus}),
    }
    arguments = {name: on_request[name] for name in parameters & on_request.keys()} | arguments
    for name, parameter in parameters.items():
        if Together in getattr(parameter.annotation, "__mro__", ()):
            own = parameter.annotation.model_fields.keys() & arguments.keys()
            arguments[name] = {field: arguments.pop(field) for field in own}

    @wraps(run)
    def bind(**converted: Any) -> Callable[[], Notes | None]:
        return partial(run, **converted)

    return validate_call(bind)(**arguments)


def _intact(request: Request) -> Iterator[dict[str, Any]]:
    """Yield the `Earlier` results that are still what their records say, and of the same table."""
    provenance = Provenance(request.results)
    for table, output in request.earlier:
        name = provenance.name_of(output)
        if (record := provenance.read(name)) is None:
            continue
        hashes = {output: record.sha256, table: record.inputs.get(provenance.name_of(table))}
        if all(file.exists() and measure(file)[0] == sha256 for file, sha256 in hashes.items()):
            said = {"notes": record.notes, "warnings": record.warnings}
            yield {"table": table, "output": output, "name": name, **said}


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
