"""A generated corpus on disk: its shards, its held-out shard and its tables of pairs."""

from pathlib import Path
from typing import Any

from leaklens.base.storage import PAIRS
from leaklens.config import Planting
from leaklens.corpus import write_shard
from leaklens.studies.controlled.planting import Document, plant


def write_planted(settings: Planting, folder: Path) -> dict[str, Any]:
    """Generate a corpus into `folder`, and return its numbers of documents."""
    planted = plant(settings)
    for place, name in enumerate(settings.shard_names()):
        _write(folder / name, planted.documents[place :: settings.shards])
    _write(folder / settings.HELD_OUT, planted.held_out)
    for kind, pairs in planted.pairs.items():
        PAIRS.write(pairs, folder / settings.pairs_name(kind), private=True)
    return {"documents": len(planted.documents), "held_out_documents": len(planted.held_out)}


def _write(path: Path, documents: list[Document]) -> None:
    records = ({"text": text, "meta": {"pile_set_name": subset}} for text, subset in documents)
    write_shard(path, records, private=True)
