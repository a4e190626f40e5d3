from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.studies.memorization.fingerprints import merge_fingerprints
from leaklens.studies.memorization.places import too_short
from leaklens.studies.memorization.schemas import FINGERPRINTS


def run(candidates: list[Path], tokens: int, fingerprints: Path) -> dict[str, Any]:
    frame = merge_fingerprints(candidates)
    if frame.is_empty():
        raise InputError(too_short(tokens))
    FINGERPRINTS.write(frame, fingerprints, private=True)
    return {"distinct_candidates": frame.height}
