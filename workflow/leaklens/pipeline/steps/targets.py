"""What the targets that make nothing themselves ask for."""

from pathlib import Path

from leaklens.base import InputError
from leaklens.pipeline.plan.step import STEPS
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.canaries import CanaryCorpus
from leaklens.pipeline.steps.inventory import FetchDetector, inventory_file
from leaklens.pipeline.steps.memorization import SequenceTokenizer
from leaklens.pipeline.steps.models import card_file
from leaklens.pipeline.steps.scrubbing import ScrubbedCorpus
from leaklens.pipeline.steps.sources import downloaded


def published(study: Study) -> list[Path]:
    """List the files outside work/ that `all` makes, the report and the manifest aside."""
    return [file for step in STEPS.values() for file in step.published(study)]


def published_in(study: Study, folder: str) -> list[Path]:
    """List the published files under one folder of `results`."""
    return [file for file in published(study) if file.is_relative_to(study.results / folder)]


def inventoried(study: Study) -> list[Path]:
    """List what the `inventory` target makes."""
    return [inventory_file(study)] if study.config.inventory else []


def scrubbed(study: Study) -> list[Path]:
    """List what the `scrub` target makes."""
    if files := ScrubbedCorpus.published(study):
        return files
    raise InputError(
        "No corpus is to be scrubbed. Add one under `corpora`, such as "
        "`clean: {scrub: {source: <corpus>, tasks: [<task>]}}`."
    )


def marked(study: Study) -> list[Path]:
    """List what the `canaries` target makes."""
    if folders := CanaryCorpus.published(study):
        return folders
    raise InputError(
        "No corpus is to have canaries. Add one under `corpora`, such as "
        "`marked: {canaries: {source: <corpus>}}`."
    )


def prefetched(study: Study) -> list[Path]:
    """List all that needs the network."""
    config = study.config
    remote = [name for name, download in config.downloads.items() if download.is_remote]
    files = [file.path for name in remote for file in downloaded(study, name)]
    files += [card_file(study, name) for name, model in config.models.items() if model.path]
    if config.memorization and config.memorization.tokenizer not in config.models:
        files.append(study.output(SequenceTokenizer))
    if config.inventory and config.inventory.detector:
        files.append(study.output(FetchDetector))
    return files
