"""The personal data and secrets of a corpus, found without a table."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.items.inventory.columns import tasks_of_table
    from leaklens.items.inventory.detector import Detector
    from leaklens.items.inventory.item_kinds import (
        DETECTED_KINDS,
        ITEM_KINDS,
        Item,
        ItemKind,
        kind_key,
    )
    from leaklens.items.inventory.labels import kinds_of_labels
    from leaklens.items.inventory.merge import FOUND, INVENTORY, merged
    from leaklens.items.inventory.nobodys import allowed_spans, whose_else
    from leaklens.items.inventory.owners import owners_of
    from leaklens.items.inventory.rules import Rules
    from leaklens.items.inventory.scan import Find, by_rules, items_in
    from leaklens.items.inventory.selection import (
        asked_pairs,
        is_allowed,
        kinds_not_looked_for,
        most_repeated,
        pairs_of,
        unread_fields,
    )
    from leaklens.items.inventory.values import Values, is_random
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "DETECTED_KINDS", "FOUND", "INVENTORY", "ITEM_KINDS", "Detector", "Find", "Item", "ItemKind",
    "Rules", "Values", "allowed_spans", "asked_pairs", "by_rules", "is_allowed", "is_random",
    "items_in", "kind_key", "kinds_not_looked_for", "kinds_of_labels", "merged", "most_repeated",
    "owners_of", "pairs_of", "tasks_of_table", "unread_fields", "whose_else",
]  # fmt: skip
