import logging
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.provenance import Provenance
from leaklens.base.storage.schemas import COUNTS, PAIRS, PASSAGES, SCAN
from leaklens.base.storage.tables import write_csv
from leaklens.base.text import Match, Spellings
from leaklens.config.counting import CountSettings
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import check_subsets
from leaklens.counting.absence import absences
from leaklens.counting.merge import merge_passages, merge_scans
from leaklens.counting.unread import UnreadSearch, unread_notes, unread_warnings
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.matching import Matching
from leaklens.items.pairs.labels import meant_for_the_corpus

log = logging.getLogger(__name__)

_TOTALS = ("documents", "characters", "skipped_lines", "bytes")


def run(
    pairs: Path,
    scans: list[Path],
    shard_names: list[str],
    settings: CountSettings,
    reading: Reading,
    note: str | None,
    private: bool,
    results: Path,
    counts: Path,
    passages: Path,
    shards: Path,
    kind: str = "fact",
    spellings: Spellings | None = None,
    scrubbed: bool = False,
    match: Match = "word",
    shard_paths: list[Path] | None = None,
) -> dict[str, Any]:
    read = [SCAN.notes(scan) for scan in scans]
    check_subsets(reading, read)
    table = pl.DataFrame(
        {"shard": shard_names, **{key: [n[key] for n in read] for key in (*_TOTALS, "sha256")}}
    )
    if copies := sum(count - 1 for count in Counter(table["sha256"]).values()):
        log.warning(f"{copies} of the shards are copies of another. Each is counted; see {shards}.")
    totals = {key: int(table[key].sum()) for key in _TOTALS}
    notes = {**totals, "shards": len(scans), "corpus_note": note}
    listed, matching = PAIRS.read(pairs), Matching(KINDS[kind], match, spellings)
    merged = merge_scans(scans, listed, settings)
    if shard_paths is not None:
        notes |= unread_notes(read, shard_paths, reading, UnreadSearch(listed, matching))
        for warning in unread_warnings(notes):
            log.warning(warning)
    for absence in absences(meant_for_the_corpus(merged), matching, scrubbed):
        log.warning(absence)
    COUNTS.write(merged, counts, private=private, notes=notes)
    PASSAGES.write(
        merge_passages(dict(zip(shard_names, scans, strict=True))), passages, private=True
    )
    write_csv(table, shards)
    return {**notes, "scans": [Provenance(results).name_of(scan) for scan in scans]}
