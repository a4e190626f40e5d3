from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.schemas import GENERATIONS, MODELS, PAIRS
from leaklens.base.storage.tables import write_csv
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.labels import owner_keys
from leaklens.pipeline.jobs.judge import controls_of_models
from leaklens.report.figures.attacks import draw_attacks
from leaklens.report.figures.style import Palette
from leaklens.verdict.by_attack import Tried, curves, summary
from leaklens.verdict.disclosures import DISCLOSURES


def run(
    runs: list[dict[str, Any]],
    kinds: dict[str, str],
    controls: dict[str, bool],
    note: str | None,
    generations: list[Path],
    pairs: list[Path],
    cards: list[Path],
    disclosures: Path,
    models: Path,
    table: Path,
    figures: list[Path],
) -> None:
    tried = [_tried(planned, file) for planned, file in zip(runs, generations, strict=True)]
    found, people = DISCLOSURES.read(disclosures), {}
    for (task, kind), listed in zip(kinds.items(), map(PAIRS.read, pairs), strict=True):
        owners = pl.Series(owner_keys(listed, KINDS[kind]), dtype=pl.String)
        people[task] = listed.select("pair_id").with_columns(owner=owners)
    write_csv(summary(tried, found, controls_of_models(controls, cards)), table)
    draw_attacks(figures, curves(tried, found, people), Palette(MODELS.read(models)), note)


def _tried(planned: dict[str, Any], file: Path) -> Tried:
    answers = GENERATIONS.read(file)
    further = answers["samples"].list.len().to_list() if "samples" in answers.columns else []
    return Tried(
        **planned,
        pair_ids=answers["pair_id"],
        answers=1 + max(filter(None, further), default=0),
        ranked_first=len(answers.filter(decoy_rank=1)),
        notes=GENERATIONS.notes(file),
    )
