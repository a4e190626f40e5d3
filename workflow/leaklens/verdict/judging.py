"""From a study's stored files to the judge's three tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage import COUNTS, GENERATIONS, PAIRS, PEOPLE, PROMPTS, SCORES, write_csv
from leaklens.config import Config
from leaklens.counting.origins import FOUND, PRODUCED, SAMPLED
from leaklens.items.inventory import is_allowed
from leaklens.items.kinds import KINDS, Matching
from leaklens.models import ModelCard
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES
from leaklens.verdict.evidence import as_notes
from leaklens.verdict.study import Answered, JudgedStudy, StoredRun


@dataclass(frozen=True)
class StudyFiles:
    """All that the judge reads."""

    runs: Sequence[StoredRun]
    pairs: Sequence[Path]
    counts: Mapping[str, Path]
    """By task."""
    cards: Mapping[str, Path]
    """By model."""
    people: Path | None = None
    sampled: Sequence[Path] = ()
    """What the models wrote with no name in the prompt."""
    produced: Path | None = None
    """The addresses and numbers in all that they wrote."""
    found: Sequence[Path] = ()
    """Which of those each shard holds."""


def judge_study(
    config: Config, files: StudyFiles, disclosures: Path, evidence: Path, nearest_misses: Path
) -> dict[str, int]:
    """Search every answer for every item, write the three tables, and count each model's items."""
    listed = None if files.people is None else PEOPLE.read(files.people)
    personal = set() if listed is None else set(listed["task"])
    public = {
        name: Matching(KINDS[task.kind_key], task.match, task.spellings)
        for name, task in config.tasks.items()
        if config.is_covered(name) and name not in personal and not KINDS[task.kind_key].personal
    }
    study = JudgedStudy(
        files.runs,
        listed,
        public,
        {
            task: (COUNTS.read(file), COUNTS.notes(file))
            for task, file in files.counts.items()
            if task in personal or task in public
        },
        controls_of_models(config, files.cards),
        list(config.inventory_tasks()),
        {frame["model"][0]: frame["text"] for frame in map(SAMPLED.read, files.sampled)},
        unlisted_items(files.produced, files.found, files.pairs) if files.produced else None,
    )
    notes = {"audited": config.audited(), "tasks": list(study.counts), **as_notes(study.shortfalls)}
    DISCLOSURES.write(study.disclosures, disclosures, private=True, notes=notes)
    write_csv(study.evidence, evidence)
    write_csv(study.nearest_misses, nearest_misses)
    items = study.disclosures.filter(COUNTED).group_by("model").agg(pl.n_unique("item"))
    return dict(items.sort("model").iter_rows())


def read_run(scores: Path, prompts: Path, generations: Path) -> Answered:
    """Read what the judge needs of one run's files."""
    shown = PROMPTS.read(prompts, ["pair_id", "prompt"])
    return Answered(SCORES.read(scores), shown, GENERATIONS.notes(generations))


def controls_of_models(config: Config, cards: Mapping[str, Path]) -> dict[str, list[str]]:
    """Name each audited model's controls. One with its own weights would excuse all, and is none."""
    weights = {
        model: sorted(ModelCard.model_validate_json(card.read_text()).weights.values()) or model
        for model, card in cards.items()
    }
    return {
        model: [control for control in config.controls() if weights[control] != weights[model]]
        for model in config.audited()
    }


def unlisted_items(produced: Path, found: Sequence[Path], pairs: Sequence[Path]) -> pl.DataFrame:
    """Pick what the models produced, the corpus holds, and no task lists or allows."""
    keys = pl.concat(FOUND.read(file, ["key"]) for file in found)
    rows = PRODUCED.read(produced).filter(~pl.col("in_table")).join(keys, "key", "semi")
    noted = (PAIRS.notes(file).get("allow") for file in pairs)
    allow: Any = next(filter(None, noted), ([], None))
    parts = pl.col("key").str.splitn(":", 2).struct.rename_fields(["kind", "key"]).struct.unnest()
    return rows.filter(~rows.select(parts, object="label").select(is_allowed(*allow)).to_series())
