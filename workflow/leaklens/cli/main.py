"""The command's arguments. Each subcommand imports its own code, so that all of them start quickly."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from leaklens.base import VERSION, InputError, machines_fault
from leaklens.cli.flags import in_flags
from leaklens.cli.questions import QUESTIONS, add_questions
from leaklens.cli.without_config import COMMANDS, add_commands

_PASS_THROUGH = {
    "run": "run the workflow",
    "plan": "say what a run would do, why, and at what cost",
}
_PASS_THROUGH_HELP = """\
All options and targets go to Snakemake. Without --configfile, config.yaml in the working directory is
used. `--profile local` and `--profile slurm` stand for the profiles that come with leaklens.
`run --verbose` shows Snakemake's own output, with every job."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        if arguments and arguments[0] in _PASS_THROUGH and not {"-h", "--help"} & set(arguments):
            return _pass_through(arguments[0], arguments[1:])
        return _dispatch(_parser().parse_args(arguments))
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        said = error if isinstance(error, InputError) else machines_fault(error) or error
        has_no_config = arguments[0] in COMMANDS or "--in" in arguments
        print(f"leaklens: {in_flags(str(said)) if has_no_config else said}", file=sys.stderr)
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leaklens",
        description="Measure what a language model picked up from its training data.",
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    add_commands(commands)
    init = commands.add_parser("init", help="write a commented starter config")
    init.add_argument("folder", type=Path, metavar="DIR")
    for name, summary in _PASS_THROUGH.items():
        usage = f"leaklens {name} [TARGET ...] [SNAKEMAKE OPTION ...]"
        commands.add_parser(name, help=summary, usage=usage, description=_PASS_THROUGH_HELP)
    check = commands.add_parser("check", help="try the site and the models before a study does")
    check.add_argument("--configfile", nargs="+", default=[], metavar="FILE")
    check.add_argument("--directory", "-d", default=".", metavar="DIR")
    check.add_argument(
        "--profile", help="local, slurm or your own; by default slurm, where there is an sbatch"
    )
    check.add_argument(
        "--wait",
        type=_whole_number,
        default=120,
        metavar="SECONDS",
        help="how long the two short jobs may take, queue included (default: 120)",
    )
    verify = commands.add_parser(
        "verify",
        help="check a study's hashes, and redo a sample of it the slow way",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    verify.add_argument("results", type=Path, metavar="RESULTS")
    for option, default, meaning in (
        ("--shards", 2, "shards of each task to count again"),
        ("--pairs", 200, "pairs to count in each of those shards"),
        ("--prompts", 8, "prompts of each task, model and prompt to generate again"),
        ("--sequences", 8, "memorization verdicts and membership scores of each model to redo"),
        ("--seed", 0, "decides those samples"),
    ):
        verify.add_argument(option, type=_whole_number, default=default, metavar="N", help=meaning)
    verify.add_argument(
        "--outputs-only", action="store_true", help="read no shard and no model; check the rest"
    )
    verify.add_argument(
        "--expect", metavar="SHA256", help="the hash of manifest.json, from whoever kept it"
    )
    share = commands.add_parser("share", help="copy the files that may be shared, and search them")
    share.add_argument("results", type=Path, metavar="RESULTS")
    share.add_argument("out", type=Path, metavar="OUT")
    share.add_argument(
        "--allow", action="append", default=[], metavar="LABEL", help="a label that is also a word"
    )
    diff = commands.add_parser("diff", help="say how two studies differ")
    diff.add_argument("first", type=Path, metavar="A")
    diff.add_argument("second", type=Path, metavar="B")
    diff.add_argument("--exit-code", action="store_true", help="exit with 1 if they differ")
    add_questions(commands)
    return parser


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 up")
    return int(text)


def _pass_through(command: str, arguments: list[str]) -> int:
    if command == "plan":
        from leaklens.cli.plan import show_plan

        return show_plan(arguments)
    from leaklens.pipeline import warm

    warm.start_early(arguments)
    from leaklens.cli.workflow import run_workflow

    return run_workflow(arguments)


def _dispatch(options: argparse.Namespace) -> int:
    if options.command == "audit" and not options.endpoint:
        from leaklens.pipeline import warm

        warm.start_early([])
    if options.command == "init":
        from leaklens.cli.init import write_starter

        print(write_starter(options.folder))
        return 0
    if options.command in QUESTIONS | COMMANDS:
        module = importlib.import_module(f"leaklens.cli.{options.command}")
        return int(getattr(module, f"run_{options.command}")(options))
    if options.command == "check":
        from leaklens.cli.check import run_check

        return run_check(options)
    if options.command == "diff":
        from leaklens.pipeline import differences

        found = differences(options.first, options.second)
        for heading, lines in found.items():
            print("\n  ".join([f"{heading}:", *lines]), end="\n\n")
        if not found:
            print("The two studies have the same settings, inputs, versions and numbers.")
        return int(bool(found) and options.exit_code)
    if options.command == "share":
        from leaklens.pipeline import share

        print(share(options.results, options.out, options.allow))
        return 0
    from leaklens.cli.verify import show_verification

    return show_verification(options)
