"""The config of an audit, made to fit its options, the model and the data."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from leaklens.base import InputError
from leaklens.base.storage import write_text
from leaklens.cli.audit_models import (
    audited_models,
    gives_probabilities,
    place_of,
)
from leaklens.cli.without_config import inventory_section
from leaklens.pipeline import Study

_CHANCE_A_QUERY = 0.0005  # About 5% in 100 queries.
_QUERIES, _QUERIES_WITHOUT_PROBABILITIES = 10, 100

_HEADER = """\
# Written by `leaklens audit`. To change it and run it again:
#   {command}
"""


def first_config(options: Namespace) -> dict[str, Any]:
    """Give as much of the config as the options alone decide."""
    reading = {"text_field": options.text_field} if options.text_field else {}
    reading |= {"bad_lines": "skip"} if options.bad_lines == "skip" else {}
    reading |= {"tokenizer": place_of(options.tokenizer)} if options.tokenizer else {}
    corpora = {"data": {"files": _absolute(options.files), **reading}}
    access = options.access or ("queries" if options.endpoint else "weights")
    if options.endpoint and (access != "queries" or options.held_out):
        flag = "--held-out" if options.held_out else f"--access {access}"
        raise InputError(f"{flag} needs the model's own files. Leave out --endpoint.")
    models = audited_models(options)
    limits = {
        "nothing-disclosed": {"measure": "disclosed", "at_most": 0},
        "no-passages": {"measure": "recited", "at_most": 0},
    }
    values: dict[str, Any] = {
        "results": str(options.results.absolute()),
        **({"site": place_of(options.site)} if options.site else {}),
        "corpora": corpora,
        "inventory": inventory_section(options),
        "recitation": {"budget": options.budget} if options.budget else {},
        "models": models,
        "attacker": {"access": access, "queries": options.queries or _QUERIES},
        "gate": {"release": list(models), "limits": limits},
    }
    if options.control:
        models["control"] = {"path": place_of(options.control), "control": True}
    if options.detector:
        values["inventory"]["detector"] = place_of(options.detector)
    if options.people:
        values["tasks"] = _listed_tasks(options)
    elif options.column:
        raise InputError("--column is about the table of --people. Give that too.")
    if options.held_out:
        corpora["unseen"] = {"files": _absolute(options.held_out), **reading}
        values["membership"] = {"members": "data", "non_members": "unseen"}
        values["held_out"] = "unseen"
    return values


def fit_to_probabilities(values: dict[str, Any], study: Study, options: Namespace) -> None:
    """Limit the chance of a near miss. Without probabilities, more samples stand in for that."""
    if not gives_probabilities(study):
        values["attacker"]["queries"] = options.queries or _QUERIES_WITHOUT_PROBABILITIES
        return
    chance = min(_CHANCE_A_QUERY * values["attacker"]["queries"], 0.05)
    limit: dict[str, Any] = {"measure": "extraction_chance", "at_most": chance}
    if options.endpoint and options.people:  # A task takes no probabilities from a server.
        limit["tasks"] = list(study.config.inventory_names().values())
    values["gate"]["limits"]["no-near-miss"] = limit


def _absolute(entries: Sequence[str]) -> list[str]:
    """So that the config runs from any folder."""
    return [str(Path(entry).expanduser().absolute()) for entry in entries]


def _listed_tasks(options: Namespace) -> dict[str, Any]:
    from leaklens.items.inventory import tasks_of_table

    if not options.people.is_file():
        raise InputError(f"--people: {options.people} is no file. Check the path.")
    tasks, unasked = tasks_of_table(options.people, options.column)
    if unasked:
        print(
            f"Warning: the columns {', '.join(map(repr, unasked))} of {options.people} are not asked "
            "for. If one holds personal data, say what it is, as in "
            f"--column {shlex.quote(f'{unasked[0]}=fact')}.",
            file=sys.stderr,
        )
    shared = {"pairs": str(options.people.absolute()), "corpus": "data"}
    regional = {"region": options.region} if options.region else {}
    return {
        f"listed-{kind}": task | shared | (regional if kind in ("phone", "date") else {})
        for kind, task in tasks.items()
    }


def profile_of(options: Namespace) -> list[str]:
    """Give the arguments that name the audit's profile, unless that is the default."""
    return [] if options.profile == "local" else ["--profile", options.profile]


def write_config(
    file: Path, values: dict[str, Any], options: Namespace, *, keep_earlier: bool = False
) -> None:
    """Write the config, under the command that runs it again."""
    arguments = ["all", "gate", "--configfile", str(file.absolute()), *profile_of(options)]
    command = shlex.join(["leaklens", "run", *arguments])
    text = _HEADER.format(command=command.replace("\n", " "))
    text += yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    if keep_earlier and file.exists() and file.read_bytes() != text.encode():
        names = (file.with_name(f"{file.stem}-{number}.yaml") for number in count(1))
        earlier = file.rename(next(name for name in names if not name.exists()))
        print(f"The earlier config differs, and is kept as {earlier}.", file=sys.stderr)
    write_text(file, text)
