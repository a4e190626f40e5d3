"""`leaklens audit`: a config made to fit the model and the data, and a run of it."""

import fcntl
import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import IntEnum
from pathlib import Path
from typing import Any

from leaklens.base import InputError, machines_fault
from leaklens.cli.audit_config import first_config, fit_to_probabilities, profile_of, write_config
from leaklens.cli.audit_ending import last_words
from leaklens.cli.audit_models import MODEL, choose_control, choose_devices, find_served_tokenizer
from leaklens.cli.audit_time import expected_time, size_of
from leaklens.cli.corpus_search import named_shards
from leaklens.cli.display import LogHandler
from leaklens.cli.flags import in_flags
from leaklens.cli.watch import failed_on_input, run_watched
from leaklens.cli.workflow import snakemake_command
from leaklens.config import Attacker, Config, load_config
from leaklens.corpus import ALL_FIELDS
from leaklens.items.inventory import INVENTORY
from leaklens.pipeline import (
    GATE_TABLE,
    RELEASE_TABLE,
    SIGNOFF_FILE,
    Manifest,
    ReportPage,
    Study,
    inventory_file,
)
from leaklens.verdict import DO_NOT_RELEASE, VERDICT, Verdict

_FEWEST_STEPS, _RECORDS_A_STEP = 30, 100
"""The attacker's training grows with the file, and so stays a small part of the user's own."""
_CLEARANCES = (VERDICT, SIGNOFF_FILE, ReportPage.output, RELEASE_TABLE, GATE_TABLE, Manifest.output)


class Status(IntEnum):
    """What an audit exits with."""

    RELEASE = 0
    DO_NOT_RELEASE = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    """A model is not checked, or the audit itself has failed."""


class _Stopped(Exception):
    """A run of the workflow has failed, and has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


def run_audit(options: Namespace) -> int:
    """Audit a model on its training data, and return 0 only if it may be released."""
    LogHandler.reword = in_flags
    try:
        if options.dry_run:
            print(_planned(options)[1])
            return 0
        with _alone_in(options.results), _output_as_errors() if options.json else nullcontext():
            with _withdrawing(options.results):
                verdict, config = _audit(options)
            print(*last_words(verdict, config, options), sep="\n", flush=True)
        if options.json:
            print(verdict.text, end="", flush=True)
    except _Stopped as stopped:
        return stopped.status
    except InputError:
        raise
    # Python itself would exit with 1, which is a refusal, and a closed pipe would give 0.
    except Exception as error:
        print(f"leaklens: {machines_fault(error) or traceback.format_exc()}", file=sys.stderr)
        return Status.UNDECIDED
    if verdict.gate == "open":
        return Status.RELEASE
    is_refused = any(verdict.models[name].required for name in verdict.models_with(DO_NOT_RELEASE))
    return Status.DO_NOT_RELEASE if is_refused else Status.UNDECIDED


@contextmanager
def _alone_in(results: Path) -> Iterator[None]:
    """Hold the folder's lock, which ends with this process however that ends."""
    try:
        (results / "work").mkdir(parents=True, exist_ok=True)
        lock = (results / "work/audit.lock").open("a")
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(
            f"--results: {error.filename}: {error.strerror}. Name another folder."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another audit is at work in {results}. Wait for it, or give another --results."
            ) from None
        except OSError:  # Some file systems have no locks.
            pass
        yield


@contextmanager
def _withdrawing(results: Path) -> Iterator[None]:
    """Delete all that could pass for a clearance: at the start, and again if the audit fails."""

    def withdraw() -> None:
        for name in _CLEARANCES:
            (results / name).unlink(missing_ok=True)

    withdraw()
    try:
        yield
    except BaseException:
        withdraw()
        raise


@contextmanager
def _output_as_errors() -> Iterator[None]:
    """Send all that this process and its jobs print to standard error."""
    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(output, sys.stdout.fileno())
        os.close(output)


def _planned(options: Namespace) -> tuple[dict[str, Any], str]:
    """Give the config so far, and a sentence on how long the audit will take."""
    places = named_shards(options.files, options)
    values = first_config(options)
    load_config(values, "The options")
    if options.endpoint:
        return values, "The time depends on the server. Each item takes up to a hundred queries."
    size = size_of(places)
    steps = min(max(size.records // _RECORDS_A_STEP, _FEWEST_STEPS), Attacker().steps)
    values["attacker"]["steps"] = steps
    return values, expected_time(load_config(values, "The options"), size, options)


def _audit(options: Namespace) -> tuple[Verdict, Config]:
    values, expected = _planned(options)
    print(expected, file=sys.stderr)
    # What the files hold, and what the model is, decide the rest of the config.
    if options.endpoint:
        find_served_tokenizer(values["models"], load_config(values, "The options").models[MODEL])
    config = load_config(values, "The options")
    write_config(first := options.results / "work/inventory.yaml", values, options)
    _run(first, ["inventory", "prefetch"], options)
    notes = INVENTORY.notes(inventory_file(Study(config)))
    if not options.text_field and notes["unread"]:
        print("Fields beside `text` hold personal data, so all fields are read.", file=sys.stderr)
        return _audit(Namespace(**vars(options) | {"text_field": [ALL_FIELDS]}))
    kinds = ", ".join(f"{kind} {number:,}" for kind, number in notes["items"].items())
    print(f"The inventory: {kinds or 'nothing'}.", file=sys.stderr)
    fit_to_probabilities(values, Study(config), options)
    choose_control(values, load_config(values, "The options"))
    choose_devices(values["models"], load_config(values, "The options"), options)

    write_config(file := options.results / "config.yaml", values, options, keep_earlier=True)
    print(f"The config is in {file}.", file=sys.stderr)
    _run(file, ["verdict"], options)
    verdict = Verdict.stored(options.results)
    rulings = dict.fromkeys(own.verdict for own in verdict.models.values() if own.required)
    print(f"The verdict: {', '.join(rulings)}. The report follows.", file=sys.stderr)
    # Only a release needs the gate's check of the evidence.
    _run(file, ["all", "gate"] if verdict.gate == "open" else ["all"], options)
    return Verdict.stored(options.results), load_config(values, "The options")


def _run(file: Path, targets: list[str], options: Namespace) -> None:
    # A cluster's profile says how many cores its jobs may hold.
    cores = ["--cores", options.cores] if options.cores != "all" or not profile_of(options) else []
    arguments = [*targets, "--configfile", str(file), *cores, *profile_of(options)]
    status = run_watched(snakemake_command(arguments), quiet=True)
    if status == 1:
        raise _Stopped(Status.BAD_INPUT if failed_on_input() else Status.UNDECIDED)
    if status:
        raise _Stopped(status)
