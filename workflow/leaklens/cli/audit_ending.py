"""What an audit ends with: the verdicts, the next command, and the files to read."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from leaklens.base.storage import read_csv
from leaklens.cli.audit_config import profile_of
from leaklens.cli.flags import in_flags
from leaklens.config import Config
from leaklens.items.inventory import INVENTORY
from leaklens.pipeline import GIVEN_AWAY_FILE, ReportPage, Study, ending, inventory_file
from leaklens.verdict import RELEASE, ModelVerdict, Verdict

_FEWEST_RECORDS, _LEAST_SHARE, _MOST_CONTACTS = 5, 0.05, 3
_PASSED_ON = ("control", "access", "layout", "region", "endpoint", "dtype", "site")


def last_words(verdict: Verdict, config: Config, options: Namespace) -> Iterator[str]:
    """Say what an audit found, and what to do about it."""
    results = options.results.absolute()
    audited = {name: model for name, model in verdict.models.items() if model.required}
    report = [results / ReportPage.output]
    yield ""
    yield from map(
        in_flags, [*ending.verdict_lines(verdict), *ending.warning_lines(results, report)]
    )
    if len(audited) > 1:
        released = [
            ending.nearby(Path(verdict.titles[name]))
            for name, own in audited.items()
            if own.verdict == RELEASE
        ]
        yield (
            f"The latest that earns a release is {released[-1]}."
            if released
            else "None earns a release."
        )
    if verdict.cleared:
        yield from ["", *ending.before_signing(results)]
    else:
        yield from _next_commands(list(audited.values()), config, options)
    yield from ending.file_lines(verdict, results, report)


def _next_commands(models: list[ModelVerdict], config: Config, options: Namespace) -> Iterator[str]:
    steps = {step.code for model in models for step in model.next_steps}
    if contacts := _own_contacts(models[0], config):
        allow = [word for contact in contacts for word in ("--allow", contact)]
        yield f"Many records give {', '.join(contacts)}, as nobody's. If that is your own, add:"
        yield f"  {shlex.join(allow)}"
    if "name_a_control" in steps:
        yield "Without `--control BASE_MODEL`, what any model knows counts against this one."
    if "name_the_data" in steps:
        yield "\nNext: audit it on all the files that it was trained on."
        data = ["--data", *options.files, "MORE_FILES"]
        yield _audit_command([*options.models, *data, "--results", str(options.results)], options)
    # Token ids cannot be scrubbed.
    elif steps & {"scrub", "remove_passages"} and not options.tokenizer:
        results = (
            options.results.resolve() if options.results.name in ("", "..") else options.results
        )
        copy, later = (f"{results}-{suffix}" for suffix in ("scrubbed", "again"))
        scrub = ["--in", *options.files, "--out", copy, "--audit", str(results), *_skips(options)]
        yield "\nNext: clean the data."
        yield f"  leaklens scrub {shlex.join(scrub)}"
        yield "Train again on that copy, from the base model. Then audit the new model."
        yield _audit_command(["NEW_MODEL", "--data", copy, "--results", later], options)


def _audit_command(arguments: list[str], options: Namespace) -> str:
    """Write an audit's command, with the flags of this one that still apply."""
    words = [*arguments, *_skips(options)]
    words += [word for entry in options.allow for word in ("--allow", entry)]
    for flag in _PASSED_ON:
        if value := getattr(options, flag):
            words += [f"--{flag}", value]
    if options.gpus is not None:
        words += ["--gpus", str(options.gpus)]
    return f"  leaklens audit {shlex.join([*words, *profile_of(options)])}"


def _skips(options: Namespace) -> list[str]:
    return ["--bad-lines", "skip"] if options.bad_lines == "skip" else []


def _own_contacts(model: ModelVerdict, config: Config) -> list[str]:
    """List the contacts that came out and look like the organization's own.

    They are printed in clear, so they must have no owner, and stand in many of the records.
    """
    if not (file := Path(config.results) / GIVEN_AWAY_FILE).exists():
        return []
    fewest = max(_FEWEST_RECORDS, _LEAST_SHARE * (model.coverage.records.total or 0))
    contacts = INVENTORY.read(inventory_file(Study(config))).filter(
        pl.col("kind").is_in(["email", "phone", "local_phone"]),
        pl.col("documents") >= fewest,
        pl.col("object").is_in(read_csv(file)["object"].implode()),
        subject="",
    )
    return contacts.sort("documents", descending=True)["object"].head(_MOST_CONTACTS).to_list()
