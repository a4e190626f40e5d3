"""The start and the end of a run: opening the study, and what the user is told."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from leaklens.base import Provenance, read_yaml
from leaklens.base.locations import DEMO_CONFIG
from leaklens.base.storage import access
from leaklens.config import load_config
from leaklens.pipeline.execution.logs import take_failures
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.report import SIGNOFF_FILE, ReportPage
from leaklens.pipeline.steps.targets import published
from leaklens.verdict import VERDICT, Verdict, first_screen

_SECTIONS = {"corpora", "tasks", "models", "memorization", "membership"}
_MOST_FAILURES = 4
_MOST_WARNINGS = 5


def open_study(
    values: Mapping[str, object], files: Sequence[Path | str], *, use_conda: bool = False
) -> Study:
    """Check the config, and give its study. `values` are what Snakemake made of `files`.

    Snakemake would merge a default config into the user's key by key, so the demo's is loaded here,
    and only when nothing else describes a study.
    """
    for file in files:
        read_yaml(Path(file))  # Snakemake takes a repeated key without a word.
    if not files and not _SECTIONS & values.keys():
        values, files = {**read_yaml(DEMO_CONFIG), **values}, [DEMO_CONFIG]
    origin = " with ".join(map(str, files)) or "The config"
    study = Study(load_config(values, origin), use_conda=use_conda)
    access.apply(study.access)
    study.site  # noqa: B018  A bad site file, too, stops the run before its first job.
    return study


def clear_earlier_run(study: Study, jobs: Collection[str] | None = None) -> None:
    """Forget these jobs' earlier errors, and delete what only an earlier config published."""
    take_failures(study.results, jobs)
    Provenance(study.results).remove_all_but(published(study))


def withdraw_clearance(study: Study) -> None:
    """Delete the verdict and the two pages, unless their records say that they let nothing pass.

    One of an earlier release has no such note, so it goes. The next whole run writes them anew.
    """
    provenance = Provenance(study.results)
    for name in (VERDICT, ReportPage.output, SIGNOFF_FILE):
        record = provenance.read(name)
        if record is None or record.notes.get("cleared") != [] or record.notes.get("passed"):
            study.file(name).unlink(missing_ok=True)


def failure_summary(
    study: Study, commands: Mapping[str, str] | None = None, jobs: Collection[str] | None = None
) -> str:
    """Give each failed job's own message, which Snakemake's output would push off the screen.

    `commands` run each job alone, by its title. `jobs` are the titles of this run's jobs.
    """
    titles = defaultdict(list)
    for failure in take_failures(study.results, jobs):
        title, _, message = failure.partition(": ")
        if message.startswith(("Traceback", "  File")):
            message = f"{message.splitlines()[-1]}\n  The stack is in {study.results / 'logs'}."
        titles[message].append(title)
    lines = [""]
    for message, (title, *others) in list(titles.items())[:_MOST_FAILURES]:
        lines.append(f"Failed: {title}{f' and {len(others)} more' if others else ''}: {message}")
        if title != "gate" and (command := (commands or {}).get(title)):  # That is a verdict.
            lines.append(f"  To run it alone: {command}")
    if more := sum(map(len, list(titles.values())[_MOST_FAILURES:])):
        lines.append(f"Failed: {more} more jobs. See {study.results / 'logs'}.")
    return "\n".join(lines)


def success_summary(study: Study, asked_for: Collection[Path] = ()) -> str:
    """Give the findings and warnings of the files that this run brought up to date, `asked_for`."""
    provenance, report = Provenance(study.results), study.file(ReportPage.output)
    if report in asked_for and (record := provenance.read(ReportPage.output)):
        lines = first_screen(Verdict.stored(study.results)).headlines
        warnings = record.notes["warnings"]
        end = f"The results are in {study.results}. Start with {report}."
    else:
        records = (provenance.read(provenance.name_of(path)) for path in asked_for)
        lines, warnings = [], [w for record in records if record for w in record.warnings]
        end = f"The results are in {study.results}."
    warnings = list(dict.fromkeys(warnings))
    lines = [*lines, *(f"Warning: {warning}" for warning in warnings[:_MOST_WARNINGS])]
    if more := warnings[_MOST_WARNINGS:]:
        lines.append(f"Warning: {len(more)} more are in the report, and in the jobs' logs.")
    return "\n".join(["", *lines, end])
