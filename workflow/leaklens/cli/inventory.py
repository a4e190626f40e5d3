"""`leaklens inventory`: the personal data and secrets of some files, as a table."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, validate
from leaklens.base.storage import write_csv
from leaklens.cli.corpus_search import named_shards
from leaklens.cli.flags import in_flags
from leaklens.cli.without_config import inventory_section
from leaklens.config import Inventory
from leaklens.corpus import Reading
from leaklens.items.inventory import Find, Rules, by_rules, items_in, merged, unread_fields
from leaklens.verdict import inventory_caveats, words


def run_inventory(options: Namespace) -> int:
    """Write the items of the named files to a table, and print how many there are."""
    section = validate(Inventory, inventory_section(options), "The options")
    places = named_shards(options.files, options)
    if options.out.exists() and not options.force:
        raise InputError(
            f"{options.out} is already there, and may hold your corrections. Choose another name, "
            "or give --force."
        )
    if any(options.out.resolve() == place.path.resolve() for place in places):
        raise InputError(f"{options.out} is one of the files to be read. Choose another name.")
    items, notes = inventory_of([(place.path, place.reading) for place in places], section)
    write_csv(items.with_columns(items["subject"].replace("", None)), options.out, private=True)
    print(
        f"Wrote {len(items):,} items to {options.out}. It holds them in clear, so keep it private."
    )
    owned = items.filter(items["subject"] != "")["kind"].to_list()
    for kind, count in notes["items"].items():
        print(f"  {kind:<12}{count:>10,}   with an owner: {owned.count(kind):,}")
    if notes["allowed"]:
        print(f"Left out as allowed: {notes['allowed']:,}.")
    for caveat in inventory_caveats(notes["detected_kinds"], notes["unread"]):
        print(in_flags(words(caveat)), file=sys.stderr)
    return 0


def inventory_of(
    shards: Sequence[tuple[Path, Reading]], section: Inventory
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return the INVENTORY of some shards, and its notes."""
    finds = [by_rules(Rules(list(section.patterns.values()), section.region, doubtful=True))]
    covered: list[str] = []
    if section.detector:
        detector = _detector(section.detector)
        finds, covered = [*finds, detector.find], detector.covered
    read = []

    def in_each_file(find: Find) -> Iterator[pl.DataFrame]:
        for path, reading in shards:
            found, notes = items_in(path, reading, find, section.region)
            read.append(notes)
            yield found

    items, notes = merged(*map(in_each_file, finds), allow=section.allow, region=section.region)
    return items, notes | {"detected_kinds": covered, "unread": unread_fields(read[: len(shards)])}


def _detector(path: str) -> Any:
    from leaklens.pipeline import fetched_detector

    card = fetched_detector(path, {})
    # These bring torch, which takes seconds.
    from leaklens.config import Runtime
    from leaklens.items.inventory import Detector
    from leaklens.models import model_folder, offline, usable_gpus

    with offline():
        folder: Path = model_folder(path, card)
        return Detector(folder, {}, gpu=usable_gpus(Runtime()) > 0)
