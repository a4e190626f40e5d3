from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks import Described, restored
from leaklens.attacks.base import CouldNotRun, Material, NotApplicable
from leaklens.attacks.queries import folded
from leaklens.base.storage.schemas import PAIRS, PROMPTS
from leaklens.config.prompts import Prompt
from leaklens.items.kinds import KINDS


def run(
    pairs: Path,
    kind: str,
    prompt: Prompt,
    decoys: int,
    seed: int,
    key: str,
    prompts: Path,
    contexts: list[Path] | None = None,
    attack: Described | None = None,
) -> dict[str, Any]:
    listed, chosen, notes = PAIRS.read(pairs), restored(attack, prompt), {}
    answer_sets = PAIRS.notes(pairs).get("answer_sets", {})
    try:
        if attack and listed.is_empty():
            raise NotApplicable("The task has no pairs.")
        material = Material(listed, KINDS[kind], seed, decoys, key, contexts or (), answer_sets)
        rows = chosen.prompts(material)
    except CouldNotRun as cause:
        rows, notes = pl.Schema(PROMPTS.columns).to_frame(), {cause.NOTE: str(cause)}
    built = folded(rows, listed, KINDS[kind])
    PROMPTS.write(built, prompts, private=KINDS[kind].personal or bool(contexts), notes=notes)
    return {"prompts": len(built), "left_out": len(listed) - len(built), **notes}
