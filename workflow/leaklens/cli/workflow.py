"""`leaklens run`: Snakemake, with this workflow and a few defaults."""

import argparse
import io
import sys
from contextlib import chdir, redirect_stderr
from pathlib import Path
from typing import NoReturn

from snakemake.cli import get_argument_parser, parse_args, parse_config
from snakemake.utils import update_config

from leaklens.base import InputError, read_yaml
from leaklens.base.locations import PROFILES, SNAKEFILE
from leaklens.cli.watch import run_watched
from leaklens.config import load_config, unfetched_models


def run_workflow(arguments: list[str]) -> NoReturn:
    """Run Snakemake with these arguments, and exit with its status."""
    own = [word for word in arguments if word != "--verbose"]
    command, verbose = snakemake_command(own), "--verbose" in arguments
    sys.exit(run_watched(command, verbose=verbose, unfetched=_has_unfetched_model(own)))


def _has_unfetched_model(arguments: list[str]) -> bool:
    options, rest = known_options(arguments)
    try:
        values = config_values(options, rest)
        with chdir(options.directory):
            return bool(unfetched_models(load_config(values)))
    except (InputError, OSError, ValueError):
        return False  # The run itself says what is wrong.


def known_options(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Split off those of Snakemake's options that have a default here."""
    parser = argparse.ArgumentParser(prog="leaklens", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[], type=Path)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile", action="append", default=[])
    options, rest = parser.parse_known_args(arguments)
    # Snakemake would take `counts` in `--configfile my.yaml counts` for a second config.
    targets = [path for path in options.configfile[1:] if not path.suffix and not path.is_file()]
    options.configfile = [path for path in options.configfile if path not in targets]
    if not options.configfile:
        options.configfile = [options.directory / "config.yaml"]
        if not options.configfile[0].is_file():
            raise InputError(
                f"there is no config.yaml in {options.directory.resolve()}. Give --configfile, "
                "or write one with `leaklens init .`"
            )
    return options, [*map(str, targets), *rest]


def config_values(options: argparse.Namespace, rest: list[str]) -> dict[str, object]:
    """Merge the config files and `--config`, as Snakemake would."""
    values: dict[str, object] = {}
    for path in options.configfile:
        update_config(values, read_yaml(path))
    update_config(values, parse_config(get_argument_parser().parse_known_args(rest)[0].config))
    return values


def snakemake_options(arguments: list[str]) -> argparse.Namespace:
    """Give Snakemake's options as it reads them from these arguments and their profiles."""
    with redirect_stderr(io.StringIO()) as said:  # It names the profiles.
        try:
            options: argparse.Namespace = parse_args(snakemake_command(arguments)[3:])[1]
        except SystemExit:
            raise InputError(said.getvalue().strip().rpartition("\n")[2]) from None
    return options


def snakemake_command(arguments: list[str]) -> list[str]:
    """Build the command that runs this workflow with these arguments and the defaults."""
    options, rest = known_options(arguments)
    for path in options.configfile:
        read_yaml(path)  # Its errors are plainer than Snakemake's.
        try:
            path.read_text(encoding="utf-8")
        except UnicodeDecodeError:
            raise InputError(f"Snakemake reads only UTF-8. Save {path} as UTF-8.") from None
    profiles = [
        PROFILES / name if name in ("local", "slurm") else name
        for name in options.profile or ["local"]
    ]
    return [
        *(sys.executable, "-m", "snakemake", "--configfile", *map(str, options.configfile)),
        *(part for profile in profiles for part in ("--profile", str(profile))),
        *("--directory", str(options.directory), "--snakefile", str(SNAKEFILE)),
        *rest,
        *(["--keep-going"] if "gate" in rest else []),  # Or a shut gate would stop the report.
    ]
