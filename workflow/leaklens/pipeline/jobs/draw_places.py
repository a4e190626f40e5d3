from pathlib import Path
from typing import Any

from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import check_subsets
from leaklens.studies.memorization.places import draw_places
from leaklens.studies.memorization.schemas import DOCUMENTS, PLACES


def run(
    lists: list[Path], reading: Reading, tokens: int, count: int, seed: int, places: Path
) -> dict[str, Any]:
    check_subsets(reading, [DOCUMENTS.notes(path) for path in lists])
    frame = draw_places(lists, tokens=tokens, count=count, seed=seed)
    PLACES.write(frame, places)
    return {"places": frame.height}
