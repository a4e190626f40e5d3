"""From a study's stored files to the judge's tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from leaklens.base.storage import COUNTS, GENERATIONS, PAIRS, PEOPLE, PROMPTS, SCORES, write_csv
from leaklens.config import Config
from leaklens.counting.origins import FOUND, PRODUCED, SAMPLED
from leaklens.items.inventory import INVENTORY, is_allowed, whose_else
from leaklens.items.kinds import KINDS, Matching
from leaklens.models import ModelCard
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES, all_of
from leaklens.verdict.evidence import EVIDENCE, as_notes
from leaklens.verdict.judge import Items
from leaklens.verdict.passages import PassFiles
from leaklens.verdict.recitation import JudgedPass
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
    passes: Mapping[str, PassFiles] = field(default_factory=dict)
    """By model."""
    filters: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    """For those of them behind a filter, what it does to a text."""
    inventory: Path | None = None
    """In a study with a pass."""


class JudgedFiles(NamedTuple):
    """Where the judge's tables go."""

    disclosures: Path
    evidence: Path
    nearest_misses: Path
    of_passes: Sequence[Path] = ()
    """tables/recited.csv, private/recited.csv and private/items.csv, in a study with a pass."""


def judge_study(config: Config, files: StudyFiles, out: JudgedFiles) -> dict[str, int]:
    """Search every answer for every item, write the tables, and count each model's items."""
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
        list(config.inventory_names().values()),
        {frame["model"][0]: frame["text"] for frame in map(SAMPLED.read, files.sampled)},
        unlisted_items(files.produced, files.found, files.pairs) if files.produced else None,
    )
    passes = _judged_passes(config, files, listed)
    disclosures = all_of([study.disclosures, *(one.disclosures for one in passes)])
    notes = {"audited": config.audited(), "tasks": list(study.counts), **as_notes(study.shortfalls)}
    if passes:
        notes["passes"] = {one.model: one.summary.model_dump() for one in passes}
        notes["attacks"] = [row for one in passes for row in one.attacks()]
        passages = pl.concat(one.passages for one in passes)
        write_csv(passages.drop("person", "prompt", "text", "pieces"), out.of_passes[0])
        write_csv(passages, out.of_passes[1], private=True)
        write_csv(pl.concat(one.table for one in passes), out.of_passes[2], private=True)
    DISCLOSURES.write(disclosures, out.disclosures, private=True, notes=notes)
    evidence = pl.DataFrame([row for one in passes for row in one.evidence()], EVIDENCE)
    write_csv(study.evidence.vstack(evidence), out.evidence)
    misses = pl.concat([study.nearest_misses, *(one.nearest_misses for one in passes)])
    write_csv(misses, out.nearest_misses)
    items = disclosures.filter(COUNTED).group_by("model").agg(pl.n_unique("item"))
    return dict(items.sort("model").iter_rows())


def _judged_passes(
    config: Config, files: StudyFiles, people: pl.DataFrame | None
) -> list[JudgedPass]:
    if files.inventory is None or people is None:
        return []
    inventory = INVENTORY.read(files.inventory)
    others = [whose_else(*row) for row in inventory["kind", "object", "subject"].iter_rows()]
    rows = inventory.select(
        "mentions",
        row=pl.int_range(pl.len()),
        task=pl.col("kind").replace(config.inventory_names()),
        pair_id=pl.int_range(pl.len()).over("kind"),
        whose_else=pl.Series(others, dtype=pl.String),
    )
    items = Items(rows.join(people, ["task", "pair_id"], maintain_order="left"))
    return [
        JudgedPass(model, own, items, files.filters.get(model))
        for model, own in files.passes.items()
    ]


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
