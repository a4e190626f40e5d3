from pathlib import Path
from typing import Any

from leaklens.base.storage.files import write_json
from leaklens.base.text import Match
from leaklens.corpus.reading import Reading
from leaklens.remedies.scrubbing.duplicates import repeated_lines
from leaklens.remedies.scrubbing.people import OwnRecords
from leaklens.remedies.scrubbing.setup import scrubber_for
from leaklens.remedies.scrubbing.shard import Remaining, scrub_shard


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
    checked: Path | None = None,
    inventory: Path | None = None,
    whole_inventory: bool = False,
    region: str | None = None,
    patterns: tuple[str, ...] = (),
    mask_key: Path | None = None,
    pairs: tuple[Path, ...] = (),
) -> dict[str, Any]:
    scrubber = scrubber_for(
        chosen,
        matching,
        replacement,
        only_with_subject=only_with_subject,
        people=people,
        inventory=inventory,
        whole_inventory=whole_inventory,
        region=region,
        mask_key=mask_key,
        pairs=pairs,
    )
    remaining: list[Remaining] = []
    notes = scrub_shard(
        shard,
        scrubbed,
        reading,
        scrubber,
        repeated_lines(repeats, place) if repeats else set(),
        drop_documents=drop_documents,
        own_records=OwnRecords(patterns, region),
        remaining=remaining,
    )
    notes["left_as_substring"] = scrubber.left_as_substring
    write_json(changes, notes | {"remaining": remaining}, private=bool(remaining))
    return notes
