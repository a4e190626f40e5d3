"""The arguments of the commands that start from a training file, with no config."""

import argparse
from pathlib import Path
from typing import Any

COMMANDS = {
    "audit": "say whether a model may be released, from its training file alone",
    "inventory": "list the personal data and secrets that some files hold",
    "scrub": "copy some files without their names, personal data and secrets",
}


def add_commands(commands: Any) -> None:
    """Add `audit`, `inventory` and `scrub` to the parser."""
    audit, inventory, scrub = (
        commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        for name, summary in COMMANDS.items()
    )
    audit.epilog = (
        "It exits with 0 if every model may be released, 1 for `do not release`, 2 for bad input, "
        "and 3 for `not checked` or if the audit itself fails."
    )
    audit.add_argument(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a model's, adapter's or trainer's folder, a hub name, or several checkpoints",
    )
    for parser, flag in ((audit, "--data"), (inventory, "--in"), (scrub, "--in")):
        parser.add_argument(
            flag,
            dest="files",
            nargs="+",
            action="extend",
            required=True,
            metavar="FILE",
            help="the training data: files, folders or globs",
        )
    audit.add_argument("--people", type=Path, metavar="TABLE", help="also ask for what this lists")
    audit.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="HEADER=KIND",
        help="what a column of --people holds, such as 'Card No=identifier'. KIND may be none",
    )
    audit.add_argument(
        "--held-out",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="data of the same sort that it never saw",
    )
    audit.add_argument(
        "--access",
        choices=("queries", "probabilities", "weights"),
        help="what its recipients get. By default weights, and queries with --endpoint",
    )
    audit.add_argument(
        "--control", metavar="MODEL", help="a model that never saw the data. By default its base"
    )
    audit.add_argument(
        "--queries", type=int, metavar="N", help="for each item: 10, or 100 without probabilities"
    )
    audit.add_argument(
        "--layout",
        metavar="NAME",
        help="as trained: chat, alpaca, plain, FILE.jinja. By default found",
    )
    audit.add_argument(
        "--budget", type=int, metavar="TOKENS", help="read only a sample of about this size"
    )
    output = audit.add_mutually_exclusive_group()
    output.add_argument(
        "--dry-run", "-n", action="store_true", help="only say how long it will take"
    )
    output.add_argument(
        "--json",
        action="store_true",
        help="write verdict.json, and nothing else, to standard output",
    )
    audit.add_argument("--endpoint", metavar="URL", help="ask MODEL at a server on this host")
    audit.add_argument(
        "--served-tokenizer", metavar="NAME", help="the served model's. By default it is looked for"
    )
    audit.add_argument(
        "--results", type=Path, default=Path("results/audit"), metavar="DIR", help="%(default)s"
    )
    audit.add_argument("--cores", "-c", default="all", metavar="N", help="%(default)s")
    audit.add_argument(
        "--dtype",
        choices=("float32", "bfloat16", "float16"),
        help="by default the checkpoint's own on a GPU",
    )
    audit.add_argument(
        "--gpus", type=int, metavar="N", help="for each job. By default as many as the weights need"
    )
    audit.add_argument(
        "--profile", default="local", metavar="NAME", help="slurm, or a Snakemake profile's folder"
    )
    audit.add_argument("--site", metavar="FILE", help="the cluster's partitions and limits")
    inventory.add_argument("--out", type=Path, required=True, metavar="TABLE", help="a CSV file")
    inventory.add_argument("--force", action="store_true", help="replace TABLE if it is there")
    scrub.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    scrub.add_argument(
        "--force", action="store_true", help="replace files of the same names in DIR"
    )
    scrub.add_argument(
        "--audit", type=Path, metavar="DIR", help="also remove what the audit in this folder found"
    )
    scrub.add_argument(
        "--surrogates", action="store_true", help="put invented values in place of [removed]"
    )

    for parser in (audit, inventory, scrub):
        parser.add_argument(
            "--detector",
            metavar="MODEL",
            help="a token-classification model, to find more",
        )
        parser.add_argument(
            "--allow",
            action="append",
            default=[],
            metavar="TEXT",
            help="a contact of your own, or @example.com for a whole domain",
        )
        parser.add_argument(
            "--pattern",
            action="append",
            default=[],
            metavar="REGEX",
            help="what an identifier of your own looks like",
        )
        parser.add_argument("--region", metavar="GB", help="for national numbers and numeric dates")
        parser.add_argument("--bad-lines", choices=("fail", "skip"), default="fail")
    for parser in (audit, inventory):
        parser.add_argument(
            "--text-field", nargs="+", action="extend", metavar="FIELD", help="read only these"
        )
        parser.add_argument("--tokenizer", metavar="NAME", help="if the files hold token ids")


def inventory_section(options: argparse.Namespace) -> dict[str, Any]:
    """Turn the options into the config's `inventory` section."""
    values = {
        "corpus": "data",
        "allow": options.allow,
        "patterns": {f"own-{n}": pattern for n, pattern in enumerate(options.pattern, 1)},
        "region": options.region,
        "detector": options.detector,
    }
    return {key: value for key, value in values.items() if value}
