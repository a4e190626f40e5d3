from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.schemas import COUNTS, GENERATIONS, PAIRS, PEOPLE, PROMPTS, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.base.text import Match, Spellings
from leaklens.counting.origins.look_up import FOUND, SAMPLED
from leaklens.counting.origins.produced import PRODUCED
from leaklens.items.inventory.selection import is_allowed
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.matching import Matching
from leaklens.models.inference.card import ModelCard
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES
from leaklens.verdict.evidence import Asking
from leaklens.verdict.study import Answered, JudgedStudy, StoredRun


def run(
    runs: list[tuple[str, str, str, dict[str, Any]]],
    tasks: dict[str, tuple[str, Match, Spellings]],
    covered: list[str],
    found_in_corpus: list[str],
    controls: dict[str, bool],
    scores: list[Path],
    generations: list[Path],
    prompts: list[Path],
    pairs: list[Path],
    counts: list[Path],
    cards: list[Path],
    disclosures: Path,
    evidence: Path,
    nearest_misses: Path,
    people: Path | None = None,
    sampled: tuple[Path, ...] = (),
    produced: Path | None = None,
    found: tuple[Path, ...] = (),
) -> dict[str, Any]:
    listed = None if people is None else PEOPLE.read(people)
    personal = set() if listed is None else set(listed["task"])
    public = {
        task: Matching(KINDS[kind], match, spellings)
        for task, (kind, match, spellings) in tasks.items()
        if task in covered and task not in personal and not KINDS[kind].personal
    }
    study = JudgedStudy(
        [
            StoredRun(task, model, prompt, Asking(**asking), partial(_read, *files))
            for (task, model, prompt, asking), *files in zip(
                runs, scores, prompts, generations, strict=True
            )
        ],
        listed,
        public,
        {
            task: (COUNTS.read(file), COUNTS.notes(file))
            for task, file in zip(tasks, counts, strict=True)
            if task in personal or task in public
        },
        controls_of_models(controls, cards),
        found_in_corpus,
        {frame["model"][0]: frame["text"] for frame in map(SAMPLED.read, sampled)},
        None if produced is None else _unlisted(produced, found, pairs),
    )
    audited = [model for model, is_control in controls.items() if not is_control]
    caveats = [sentence for file in pairs for sentence in PAIRS.notes(file).get("caveats", ())]
    notes = {
        "audited": audited,
        "tasks": list(study.counts),
        "caveats": list(dict.fromkeys([*caveats, *study.caveats])),
    }
    DISCLOSURES.write(study.disclosures, disclosures, private=True, notes=notes)
    write_csv(study.evidence, evidence)
    write_csv(study.nearest_misses, nearest_misses)
    items = study.disclosures.filter(COUNTED).group_by("model").agg(pl.n_unique("item"))
    return {"disclosed": dict(items.sort("model").iter_rows())}


def _read(scores: Path, prompts: Path, generations: Path) -> Answered:
    shown = PROMPTS.read(prompts, ["pair_id", "prompt"])
    return Answered(SCORES.read(scores), shown, GENERATIONS.notes(generations))


def controls_of_models(is_control: dict[str, bool], cards: list[Path]) -> dict[str, list[str]]:
    """One with a model's own weights would excuse all that the model gives out."""
    pinned = (ModelCard.model_validate_json(card.read_text()) for card in cards)
    weights = {
        model: sorted(card.weights.values()) or model
        for model, card in zip(is_control, pinned, strict=True)
    }
    return {
        model: [other for other in is_control if is_control[other] and weights[other] != own]
        for model, own in weights.items()
        if not is_control[model]
    }


def _unlisted(produced: Path, found: tuple[Path, ...], pairs: list[Path]) -> pl.DataFrame:
    """Less what the inventory allows, which the notes of its tasks' pairs say."""
    keys = pl.concat(FOUND.read(file, ["key"]) for file in found)
    rows = PRODUCED.read(produced).filter(~pl.col("in_table")).join(keys, "key", "semi")
    noted = (PAIRS.notes(file).get("allow") for file in pairs)
    allow: Any = next(filter(None, noted), ([], None))
    parts = pl.col("key").str.splitn(":", 2).struct.rename_fields(["kind", "key"]).struct.unnest()
    return rows.filter(~rows.select(parts, object="label").select(is_allowed(*allow)).to_series())
