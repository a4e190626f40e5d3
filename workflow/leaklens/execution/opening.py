"""The start and the end of a run: opening the study, and what the user is told."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from leaklens.audit.provenance import Provenance
from leaklens.config.load import load_config
from leaklens.config.yaml_file import read_yaml
from leaklens.execution.logs import take_failures
from leaklens.locations import DEMO_CONFIG
from leaklens.plan.study import Study
from leaklens.plan.targets import published

_SECTIONS = {"corpora", "tasks", "models", "memorization"}


def open_study(
    values: Mapping[str, object], files: Sequence[Path | str], *, use_conda: bool = False
) -> Study:
    """`values` are what Snakemake made of `files` and `--config`.

    Snakemake would merge a default config into the user's key by key, so the demo's is loaded here,
    and only when nothing else describes a study.
    """
    for file in files:
        read_yaml(Path(file))  # Snakemake takes a repeated key without a word.
    if not files and not _SECTIONS & values.keys():
        values, files = {**read_yaml(DEMO_CONFIG), **values}, [DEMO_CONFIG]
    origin = " with ".join(map(str, files)) or "The config"
    study = Study(load_config(values, origin), use_conda=use_conda)
    study.site  # noqa: B018  A bad site file, too, stops the run before its first job.
    return study


def clear_earlier_run(study: Study) -> None:
    take_failures(study.results)
    Provenance(study.results).remove_all_but(published(study))


def failure_summary(study: Study) -> str:
    """Each failed job's own message, which Snakemake's output would have pushed off the screen."""
    return "\n".join(["", *(f"Failed: {message}\n" for message in take_failures(study.results))])


def success_summary(study: Study) -> str:
    report = study.results / "report.html"
    start = f" Start with {report}." if report.exists() else ""
    return f"The results are in {study.results}.{start}"
