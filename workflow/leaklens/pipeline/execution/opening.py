"""The start of a run: opening the study, and clearing away what an earlier run left."""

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
from leaklens.verdict import VERDICT

_SECTIONS = {"corpora", "tasks", "models", "memorization", "membership"}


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
