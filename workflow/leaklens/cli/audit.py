"""`leaklens audit`: a config made to fit the model and the data, and a run of it."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from leaklens.base import InputError
from leaklens.base.storage import write_text
from leaklens.cli.audit_models import (
    MODEL,
    audited_models,
    choose_control,
    choose_devices,
    find_served_tokenizer,
    gives_probabilities,
    place_of,
)
from leaklens.cli.audit_time import expected_time, size_of
from leaklens.cli.corpus_search import named_shards
from leaklens.cli.watch import run_watched
from leaklens.cli.without_config import inventory_section
from leaklens.cli.workflow import snakemake_command
from leaklens.config import Attacker, Config, load_config
from leaklens.corpus import ALL_FIELDS
from leaklens.items.inventory import INVENTORY
from leaklens.pipeline import RELEASE_TABLE, Manifest, ReportPage, Study, inventory_file
from leaklens.verdict import RELEASE, VERDICT, Verdict

_CHANCE_A_QUERY = 0.0005  # About 5% in 100 queries.
_QUERIES, _QUERIES_WITHOUT_PROBABILITIES = 10, 100

_HEADER = """\
# Written by `leaklens audit`. To change it and run it again:
#   {command}
"""
_FEWEST_STEPS, _RECORDS_A_STEP = 30, 100
"""The attacker's training grows with the file, and so stays a small part of the user's own."""


def run_audit(options: Namespace) -> int:
    """Audit a model on its training data, and return 0 only if it may be released."""
    places = named_shards(options.files, options)
    values = _first_config(options)
    config = load_config(values, "The options")
    if options.endpoint:
        expected = "The time depends on the server. Each item takes up to a hundred queries."
    else:
        size = size_of(places)
        steps = min(max(size.records // _RECORDS_A_STEP, _FEWEST_STEPS), Attacker().steps)
        values["attacker"]["steps"] = steps
        expected = expected_time(load_config(values, "The options"), size, options)
    print(expected, file=sys.stdout if options.dry_run else sys.stderr)
    return 0 if options.dry_run else _audit(values, config, options)


def _audit(values: dict[str, Any], config: Config, options: Namespace) -> int:
    # What the files hold, and what the model is, decide the rest of the config.
    if options.endpoint:
        find_served_tokenizer(values["models"], config.models[MODEL])
        config = load_config(values, "The options")
    _write(first := options.results / "work/inventory.yaml", values, options)
    # Should this run stop early, no earlier verdict may pass for its own.
    for name in (VERDICT, ReportPage.output, RELEASE_TABLE, Manifest.output):
        (options.results / name).unlink(missing_ok=True)
    if status := _run(first, ["inventory", "prefetch"], options, quiet=True):
        return status
    notes = INVENTORY.notes(inventory_file(Study(config)))
    if not options.text_field and notes["unread"]:
        print("Fields beside `text` hold personal data, so all fields are read.", file=sys.stderr)
        return run_audit(Namespace(**vars(options) | {"text_field": [ALL_FIELDS]}))
    kinds = ", ".join(f"{kind} {number:,}" for kind, number in notes["items"].items())
    print(f"The inventory: {kinds or 'nothing'}.", file=sys.stderr)
    _fit_to_probabilities(values, Study(config), options)
    choose_control(values, load_config(values, "The options"))
    choose_devices(values["models"], load_config(values, "The options"), options)

    _write(file := options.results / "config.yaml", values, options, keep_earlier=True)
    print(f"The config is in {file}.", file=sys.stderr)
    if status := _run(file, ["verdict"], options, quiet=True):
        return status
    stored = Verdict.stored(options.results).models
    found = {values["models"][name]["path"]: stored[name] for name in values["gate"]["release"]}
    rulings = {place: own.verdict for place, own in found.items()}
    print(*_verdict_lines(rulings), "The report follows.", file=sys.stderr)
    status = _run(file, ["all", "gate"], options)
    if len(found) > 1:
        print("", *_verdict_lines(rulings), sep="\n")
    if any(
        s.code in ("scrub", "remove_passages") for own in found.values() for s in own.next_steps
    ):
        print(*_way_to_a_release(options), sep="\n")
    return status


def _verdict_lines(rulings: Mapping[str, str]) -> Iterator[str]:
    """`rulings` are by each model's path, from the first checkpoint to the last."""
    if len(rulings) == 1:
        yield f"The verdict: {next(iter(rulings.values()))}."
        return
    yield from (f"{place}: {ruling}." for place, ruling in rulings.items())
    released = [place for place, ruling in rulings.items() if ruling == RELEASE]
    yield (
        f"The latest that earns a release is {released[-1]}."
        if released
        else "None earns a release."
    )


def _way_to_a_release(options: Namespace) -> Iterator[str]:
    """The commands that clean the data and audit the next model."""
    results = options.results.resolve() if options.results.name in ("", "..") else options.results
    copy, later = (f"{results}-{suffix}" for suffix in ("scrubbed", "again"))
    skips = ["--bad-lines", "skip"] if options.bad_lines == "skip" else []
    scrub = ["scrub", "--in", *options.files, "--out", copy, "--audit", str(results), *skips]
    audit = ["audit", "NEW_MODEL", "--data", copy, "--results", later, *skips]
    audit += [word for entry in options.allow for word in ("--allow", entry)]
    for flag in ("control", "access", "layout", "region", "endpoint", "dtype", "site"):
        audit += [f"--{flag}", value] if (value := getattr(options, flag)) else []
    audit += ["--gpus", str(options.gpus)] * (options.gpus is not None) + _profile(options)
    if not options.tokenizer:  # Ids cannot be scrubbed.
        yield f"\nTo mend it, clean the data:\n  leaklens {shlex.join(scrub)}"
        yield f"Train again on {copy}, from the base model. Then audit that model:"
        yield f"  leaklens {shlex.join(audit)}"


def _first_config(options: Namespace) -> dict[str, Any]:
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


def _fit_to_probabilities(values: dict[str, Any], study: Study, options: Namespace) -> None:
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


def _profile(options: Namespace) -> list[str]:
    return [] if options.profile == "local" else ["--profile", options.profile]


def _write(
    file: Path, values: dict[str, Any], options: Namespace, *, keep_earlier: bool = False
) -> None:
    arguments = ["all", "gate", "--configfile", str(file.absolute()), *_profile(options)]
    command = shlex.join(["leaklens", "run", *arguments])
    text = _HEADER.format(command=command.replace("\n", " "))
    text += yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    if keep_earlier and file.exists() and file.read_bytes() != text.encode():
        names = (file.with_name(f"{file.stem}-{number}.yaml") for number in count(1))
        earlier = file.rename(next(name for name in names if not name.exists()))
        print(f"The earlier config differs, and is kept as {earlier}.", file=sys.stderr)
    write_text(file, text)


def _run(file: Path, targets: list[str], options: Namespace, *, quiet: bool = False) -> int:
    # A cluster's profile says how many cores its jobs may hold.
    cores = ["--cores", options.cores] if options.cores != "all" or not _profile(options) else []
    arguments = [*targets, "--configfile", str(file), *cores, *_profile(options)]
    return run_watched(snakemake_command(arguments), quiet=quiet)
