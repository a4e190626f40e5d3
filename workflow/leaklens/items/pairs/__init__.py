"""Where pairs come from: tables, LAMA, the paper's lists, mail and the corpus itself."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items.pairs.discover import DISCOVERED, discover_in, merge_discovered
    from leaklens.items.pairs.labels import (
        ALIAS_COLUMNS,
        aliases_of,
        check_aliases,
        meant_for_the_corpus,
        names_of,
        owner_keys,
        with_ids,
    )
    from leaklens.items.pairs.load import load_pairs
    from leaklens.items.pairs.records import json_records
    from leaklens.items.pairs.table_settings import Columns, TableReading
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ALIAS_COLUMNS", "DISCOVERED", "Columns", "TableReading", "aliases_of", "check_aliases",
    "discover_in", "json_records", "load_pairs", "meant_for_the_corpus", "merge_discovered",
    "names_of", "owner_keys", "with_ids",
]  # fmt: skip
