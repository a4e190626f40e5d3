from pathlib import Path
from typing import Any

from leaklens.config.prompts import Prompt
from leaklens.counting.contexts import merge_contexts
from leaklens.kinds import KINDS
from leaklens.prompts.build import build_prompts
from leaklens.storage.schemas import PAIRS, PROMPTS


def run(
    pairs: Path,
    kind: str,
    prompt: Prompt,
    decoys: int,
    seed: int,
    key: str,
    prompts: Path,
    contexts: list[Path] | None = None,
) -> dict[str, Any]:
    found = None if contexts is None else merge_contexts(contexts)
    listed = PAIRS.read(pairs)
    built = build_prompts(
        listed, KINDS[kind], prompt, contexts=found, decoys=decoys, seed=seed, key=key
    )
    PROMPTS.write(built, prompts, private=KINDS[kind].personal or found is not None)
    return {"prompts": len(built), "left_out": len(listed) - len(built)}
