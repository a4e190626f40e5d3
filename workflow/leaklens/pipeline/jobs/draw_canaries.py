from pathlib import Path
from typing import Any

from leaklens.attacks.canaries.lots import draw_canaries, read_key
from leaklens.base.storage.schemas import PAIRS


def run(secret: Path, count: int, copies: list[int], drawn: Path) -> dict[str, Any]:
    canaries = draw_canaries(read_key(secret), count, copies)
    PAIRS.write(canaries, drawn, private=True)
    return {"planted": int((canaries["copies"] > 0).sum()), "records": canaries["copies"].sum()}
