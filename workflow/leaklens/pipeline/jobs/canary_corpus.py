import json
import logging
from pathlib import Path
from typing import Any

from leaklens.corpus.formats import format_for
from leaklens.corpus.reading import Reading

log = logging.getLogger(__name__)

_MOST_SHARE = 0.01
_COUNTED = ("documents", "characters", "canary_records", "canary_characters", "unplanted_records")


def run(
    corpus: str,
    copies: list[Path],
    planted: list[Path],
    names: list[str],
    originals: list[Path],
    share_read: float,
    folder: Path,
) -> dict[str, Any]:
    beside = originals if len(originals) == len(copies) else copies
    for copy, name, original in zip(copies, names, beside, strict=True):
        format_for(copy, Reading()).publish(copy, original, folder, name)
    notes = [json.loads(path.read_text()) for path in planted]
    total = {key: sum(shard[key] for shard in notes) for key in _COUNTED}
    records, text = (
        total[ours] / max(total[ours] + total[theirs] / share_read, 1)
        for ours, theirs in (("canary_records", "documents"), ("canary_characters", "characters"))
    )
    if max(records, text) > _MOST_SHARE:
        log.warning(
            f"corpora.{corpus}: the canaries are {records:.1%} of the records and {text:.1%} of the "
            f"text. Above {_MOST_SHARE:.0%} they change what the model learns. Lower `count` or "
            "`copies`, or use this copy for a trial run alone."
        )
    if lost := total["unplanted_records"]:
        log.warning(
            f"corpora.{corpus}: {lost:,} canary records fell to shards of which no document is "
            "read, and are not planted. Leave those shards out of the source."
        )
    return total | {"share_of_records": records, "share_of_text": text}
