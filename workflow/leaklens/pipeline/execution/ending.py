"""What the user is told at the end of a run."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from leaklens.base import Provenance
from leaklens.pipeline.execution.logs import Failure
from leaklens.pipeline.steps.report import SIGNOFF_FILE, ReportPage
from leaklens.pipeline.steps.verdict import GIVEN_AWAY_FILE
from leaklens.verdict import VERDICT, Verdict, counted, first_screen, verdict_notes, verdict_table

GATE = "gate"
"""The title of the job whose failure is a verdict."""
_MOST_FAILURES = 4
_MOST_WARNINGS, _MOST_BESIDE_A_REPORT = 5, 2


def failure_summary(
    results: Path, failures: Iterable[Failure], commands: Mapping[str, str]
) -> list[str]:
    """Give each failed job's own message, which Snakemake's output would push off the screen.

    `commands` run each job alone, by its title.
    """
    titles = defaultdict(list)
    for title, message, _ in failures:
        if message.startswith(("Traceback", "  File")):
            message = f"{message.splitlines()[-1]}\n  The stack is in {results / 'logs'}."
        titles[message].append(title)
    lines = []
    for message, (title, *others) in list(titles.items())[:_MOST_FAILURES]:
        lines.append(f"Failed: {title}{f' and {len(others)} more' if others else ''}: {message}")
        if title != GATE and (command := commands.get(title)):
            lines.append(f"  To run it alone: {command}")
    if more := sum(map(len, list(titles.values())[_MOST_FAILURES:])):
        lines.append(f"Failed: {more} more jobs. See {results / 'logs'}.")
    return lines


def study_summary(results: Path, asked_for: Collection[Path], command: str) -> list[str]:
    """Say what a run found, from the files that it has brought up to date, `asked_for`.

    `command` runs the study again.
    """
    if results / VERDICT not in asked_for or not (results / VERDICT).exists():
        return [*warning_lines(results, asked_for), f"The results are in {results}."]
    verdict = Verdict.stored(results)
    return [
        *verdict_lines(verdict),
        *warning_lines(results, asked_for),
        *_next_step(verdict, results, command),
        *file_lines(verdict, results, asked_for),
    ]


def verdict_lines(verdict: Verdict) -> list[str]:
    """Give the table of verdicts and its notes, with each path as short as it can be."""
    titles = {
        name: nearby(Path(path)) if Path(path).is_absolute() else path
        for name, path in verdict.titles.items()
    }

    def titled(name: re.Match[str]) -> str:
        return titles.get(name[1], name[0])

    notes = (re.sub("`([^`]+)`", titled, note) for note in verdict_notes(verdict))
    return [*verdict_table(verdict, titles), *notes]


def nearby(path: Path) -> str:
    """Write a path from the working directory, if it lies in that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def warning_lines(results: Path, asked_for: Collection[Path]) -> list[str]:
    """Give the first few warnings about these files."""
    provenance = Provenance(results)
    if results / ReportPage.output in asked_for and (report := provenance.read(ReportPage.output)):
        found, most, place = report.notes["warnings"], _MOST_BESIDE_A_REPORT, "the report"
    else:
        records = filter(None, (provenance.read(provenance.name_of(path)) for path in asked_for))
        # The table has said what the verdict's own job warns of.
        found = [
            one for record in records if record.job != "gate_verdicts" for one in record.warnings
        ]
        most, place = _MOST_WARNINGS, "the jobs' logs"
    warnings = list(dict.fromkeys(found))
    lines = [f"Warning: {warning}" for warning in warnings[:most]]
    if more := len(warnings[most:]):
        lines.append(f"Read {counted(more, 'more warning')} in {place}.")
    return lines


def file_lines(verdict: Verdict, results: Path, asked_for: Collection[Path]) -> list[str]:
    """Name the files that a reader wants next."""
    files = {}
    if results / ReportPage.output in asked_for:
        files["The report"] = ReportPage.output
        if verdict.cleared:
            files["The record to sign"] = SIGNOFF_FILE
    if any(model.exposure.has_leaked for model in verdict.models.values()):
        files["Who is affected (private)"] = GIVEN_AWAY_FILE
    lines = [
        f"{what}: {nearby(results / name)}"
        for what, name in files.items()
        if (results / name).exists()
    ]
    return ["", *(lines or [f"The results are in {nearby(results)}."])]


def rerun_command(configs: Sequence[Path | str]) -> str:
    """Write the command that runs a study's configs again."""
    files = [nearby(Path(file)) for file in configs]
    return shlex.join(["leaklens", "run", *(["--configfile", *files] if files else [])])


def _next_step(verdict: Verdict, results: Path, command: str) -> list[str]:
    if verdict.cleared:
        return ["", *before_signing(results)]
    if not (steps := first_screen(verdict).steps):
        return []
    if not steps[0].lines:
        return ["", f"Next: {steps[0].action}"]
    merge = "Merge the report's lines for that into the config. Then:"
    return ["", f"Next: {steps[0].action} {merge}", f"  {command}"]


def before_signing(results: Path) -> list[str]:
    """Say what comes after a release."""
    return [
        "Next: check the evidence, and sign the record.",
        f"  leaklens verify {shlex.quote(nearby(results))}",
    ]
