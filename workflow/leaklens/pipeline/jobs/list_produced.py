from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.schemas import GENERATIONS, PAIRS, PROMPTS
from leaklens.counting.origins.look_up import SAMPLED
from leaklens.counting.origins.produced import (
    ANSWERS,
    PRODUCED,
    UNTARGETED,
    listed_keys,
    produced_by,
)
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.scoring import Run


def run(
    pairs: list[Path],
    prompts: list[Path],
    generations: list[Path],
    sampled: list[Path],
    runs: list[Run],
    kinds: dict[str, str],
    produced: Path,
) -> dict[str, Any]:
    listed = listed_keys(dict(zip(kinds, map(PAIRS.read, pairs), strict=True)), kinds)
    own = sorted(set(kinds.values()))
    numbers = [kind for kind in own if kind.startswith("phone")] or ["phone"]
    everywhere = ["email", *numbers, *(kind for kind in own if KINDS[kind].has_pattern)]
    parts = [pl.Schema(PRODUCED.columns).to_frame()]
    for asked, questions, answers in zip(runs, prompts, generations, strict=True):
        rows = GENERATIONS.read(answers).join(
            PROMPTS.read(questions, ["pair_id", "prompt"]), "pair_id", maintain_order="left"
        )
        texts = (
            (row["prompt"], text)
            for row in rows.iter_rows(named=True)
            for text in (row["generation"], row.get("thinking") or "", *(row.get("samples") or ()))
        )
        # Without a pattern, any word with a digit would pass for an identifier in other tasks.
        grammars = everywhere + ["identifier"] * (kinds[asked.task] == "identifier")
        parts.append(produced_by(asked.model, ANSWERS, texts, grammars, listed))
    for frame in map(SAMPLED.read, sampled):
        texts = (("", text) for text in frame["text"])
        parts.append(produced_by(frame["model"][0], UNTARGETED, texts, everywhere, listed))
    distinct = pl.concat(parts).unique(
        ["model", "source", "key"], keep="first", maintain_order=True
    )
    PRODUCED.write(distinct, produced, private=True)
    return {"objects": distinct["key"].n_unique()}
