from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.kinds import KINDS
from leaklens.mitigation.scrub_duplicates import repeated_lines
from leaklens.mitigation.scrub_shard import scrub_shard
from leaklens.mitigation.scrub_text import Scrubber, Target, for_erasure
from leaklens.storage.files import write_json
from leaklens.storage.schemas import PAIRS
from leaklens.text import Match


def run(
    shard: Path,
    place: int,
    reading: Reading,
    chosen: list[Path],
    matching: list[tuple[str, Match]],
    replacement: str,
    only_with_subject: bool,
    scrubbed: Path,
    changes: Path,
    repeats: Path | None = None,
    people: tuple[str, ...] = (),
    drop_documents: bool = False,
) -> dict[str, Any]:
    targets = [
        Target(PAIRS.read(path), KINDS[kind], match, PAIRS.notes(path).get("spellings"))
        for path, (kind, match) in zip(chosen, matching, strict=True)
    ]
    scrubber = Scrubber(
        for_erasure(targets, people) if people else targets, replacement, only_with_subject
    )
    drop = repeated_lines(repeats, place) if repeats else set()
    notes = scrub_shard(shard, scrubbed, reading, scrubber, drop, drop_documents=drop_documents)
    notes["left_as_substring"] = scrubber.left_as_substring
    write_json(changes, notes)
    return notes
