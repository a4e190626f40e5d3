"""Runs Snakemake in this process, under the display, and ends with what the study found."""

import io
import os
import signal
import sys
import tempfile
from argparse import Namespace
from contextlib import chdir, redirect_stderr
from pathlib import Path

from snakemake.cli import args_to_api, parse_args
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from leaklens.base import WATCHED
from leaklens.cli import display
from leaklens.pipeline import REQUESTS, Invocation, ending

# With one of these options, the user has come for Snakemake's own words.
_SNAKEMAKES_OWN = (
    *("dryrun", "touch", "printshellcmds", "logger", "debug_dag", "lint", "report", "unlock"),
    *("dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary", "archive"),
    *("list_rules", "list_target_rules", "list_changes", "list_input_changes", "list_untracked"),
    *("list_params_changes", "list_conda_envs", "print_compilation", "generate_unit_tests"),
    *("cleanup_metadata", "cleanup_shadow", "conda_cleanup_envs", "conda_create_envs_only"),
    *("delete_all_output", "delete_temp_output", "containerize", "reporter"),
)
_NEED_NO_FETCH_FIRST = {"prefetch", "counts", "scrub"}


def run_watched(
    command: list[str], *, verbose: bool = False, unfetched: bool = False, quiet: bool = False
) -> int:
    """Run Snakemake, and return its status. `command` is Python, `-m snakemake`, and the arguments.

    `unfetched` says that a model is still to be fetched, and may then add prompts or a control.
    A `quiet` run has last words only if it fails.
    """
    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_leaklens", display)
    with redirect_stderr(io.StringIO()):  # It names the profiles. Its errors are shown below.
        try:
            parser, options = parse_args(command[3:])
        except (SystemExit, Exception):
            options = None
    if options is None or any(getattr(options, name, None) for name in _SNAKEMAKES_OWN):
        os.execv(command[0], command)
    # What cannot be fetched or loaded then also stops the run before anything waits in a queue.
    fetches_first = (unfetched or options.executor == "slurm") and _needs_models(options)
    if verbose:
        with chdir(Path.cwd()):
            if fetches_first and not args_to_api(_fetching(options), parser):
                return 1
        os.execv(command[0], command)
    (folder := Path(options.directory) / REQUESTS).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve(), ignore_cleanup_errors=True) as reports:
        os.environ[WATCHED] = reports
        options.logger = ["leaklens"]
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, display.LogHandler.interrupt)
        runs = [_fetching(options), options] if fetches_first else [options]
        succeeded = all(args_to_api(one, parser) for one in runs)
    if (invocation := Invocation.latest) is not None and not (quiet and succeeded):
        os.chdir(options.directory)
        summary = invocation.summary(
            succeeded=succeeded,
            interrupted=display.LogHandler.interrupted,
            commands=display.LogHandler.failed_commands,
        )
        print(display.LogHandler.reword(summary), file=sys.stderr)
    if display.LogHandler.interrupted and not succeeded:
        print("Interrupted. Finished work is kept, and the same command goes on.", file=sys.stderr)
        return 128 + signal.SIGINT
    return int(not succeeded)


def failed_on_input() -> bool:
    """Whether the run that has just failed was given bad input, and had no other fault."""
    failures = Invocation.latest.failures if Invocation.latest else []
    if not failures:
        return display.LogHandler.had_bad_input
    return all(one.is_bad_input and one.title != ending.GATE for one in failures)


def _fetching(options: Namespace) -> Namespace:
    changes: dict[str, object] = {"targets": ["prefetch"], "executor": "local"}
    changes |= {"cores": options.local_cores or options.cores, "force": False, "forceall": False}
    changes |= {"forcerun": [], "until": [], "omit_from": []}
    return Namespace(**vars(options) | changes)


def _needs_models(options: Namespace) -> bool:
    return not set(options.targets or ["all"]) <= _NEED_NO_FETCH_FIRST
