"""What each target asks for."""

from pathlib import Path

from leaklens.pipeline.plan import (
    attacks,
    canaries,
    canary_results,
    counting,
    effects,
    figures,
    gate,
    inventory,
    membership,
    memorization,
    mitigation,
    origins,
    ranking,
    recovery,
    remedies,
    scoring,
    scrub,
    series,
    statistics,
    tables,
)
from leaklens.pipeline.plan.models import card_file
from leaklens.pipeline.plan.sources import downloaded
from leaklens.pipeline.plan.study import Study

# Each has `published(study)`: its files outside work/, which `all` makes and the manifest lists.
BRANCHES = [
    counting,
    scoring,
    tables,
    recovery,
    figures,
    memorization,
    membership,
    effects,
    scrub,
    canaries,
    canary_results,
    series,
    statistics,
    mitigation,
    remedies,
    origins,
    gate,
    ranking,
    attacks,
]


def published(study: Study) -> list[Path]:
    return [file for branch in BRANCHES for file in branch.published(study)]


def published_in(study: Study, folder: str) -> list[Path]:
    return [file for file in published(study) if file.is_relative_to(study.results / folder)]


def inventoried(study: Study) -> list[Path]:
    return [inventory.inventory_file(study)] if study.config.inventory else []


def prefetched(study: Study) -> list[Path]:
    """All that needs the network."""
    config = study.config
    remote = [name for name, download in config.downloads.items() if download.is_remote]
    return [
        *(file.path for name in remote for file in downloaded(study, name)),
        *(card_file(study, name) for name, model in config.models.items() if model.path),
        *memorization.prefetched(study),
        *inventory.prefetched(study),
    ]
