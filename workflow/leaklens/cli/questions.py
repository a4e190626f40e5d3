"""The arguments of the commands that answer a question about the user's own data."""

import argparse
from pathlib import Path
from typing import Any

QUESTIONS = {
    "find": "say how often and where a text stands in a corpus",
    "ask": "put one prompt to a model, and mark what of its answer the corpus holds",
    "person": "gather all that a study knows of one person",
}
_IN_CLEAR = "This reads only data that you already hold, and what it prints is in clear."


def add_questions(commands: Any) -> None:
    """Add `find`, `ask` and `person` to the parser."""
    find, ask, person = (
        commands.add_parser(name, help=summary, description=f"{summary.capitalize()}. {_IN_CLEAR}")
        for name, summary in QUESTIONS.items()
    )
    find.add_argument("texts", nargs="+", metavar="TEXT", help="found in its usual spellings")
    find.add_argument("--near", metavar="TEXT", help="show co-occurrences with this, and their AES")
    find.add_argument("--exact", action="store_true", help="as written, also inside a word")
    find.add_argument("--limit", type=int, metavar="N", help="show only N passages of each text")
    find.add_argument(
        "--kind",
        choices=("email", "phone", "date", "identifier"),
        help="by default, addresses, numbers and dates are known by their form",
    )
    find.add_argument("--region", metavar="GB", help="for national numbers and numeric dates")

    ask.add_argument("model", metavar="MODEL", help="a model of the config, a folder or a hub name")
    ask.add_argument("prompt", metavar="PROMPT")
    ask.add_argument("--raw", action="store_true", help="do not use the model's chat template")
    ask.add_argument("--new-tokens", type=_positive, default=100, metavar="N", help="default: 100")
    ask.add_argument(
        "--words", type=_positive, default=6, metavar="N", help="the shortest match (default: 6)"
    )

    person.add_argument("name", metavar="NAME")
    person.add_argument("--out", type=Path, metavar="FILE", help="write a private file")
    person.add_argument(
        "--export",
        type=Path,
        metavar="DIR",
        help="write their records and results, to send to them",
    )

    for parser in (find, ask):
        parser.add_argument(
            "--in",
            dest="files",
            nargs="+",
            metavar="FILES",
            help="shards, folders or globs. By default the config's corpora",
        )
        parser.add_argument("--text-field", nargs="+", metavar="FIELD", help="such as messages")
        parser.add_argument("--tokenizer", metavar="NAME", help="if the files hold token ids")
        parser.add_argument("--bad-lines", choices=("fail", "skip"), default="fail")
    for parser in (find, ask, person):
        parser.add_argument("--configfile", type=Path, metavar="FILE", help="default: config.yaml")
        parser.add_argument("--directory", "-d", type=Path, default=Path(), metavar="DIR")


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 1 up")
    return int(text)
