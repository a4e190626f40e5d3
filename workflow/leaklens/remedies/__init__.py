"""What stops a leak? Scrubbing the data, filtering the answers, and what each costs."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.remedies.access_request import WITHHELD, OwnRecord, Requester, with_kind_keys
    from leaklens.remedies.comparison import remedies_table, unlearning_row
    from leaklens.remedies.filtering.effect import (
        behind_filter,
        filter_effect,
        filtered_kinds,
        written_forms,
    )
    from leaklens.remedies.filtering.item_filter import ItemFilter
    from leaklens.remedies.filtering.redaction import (
        CONTACTS,
        Redaction,
        find_personal,
        redact,
        redact_stream,
    )
    from leaklens.remedies.passages import fragments_of, phrases_of
    from leaklens.remedies.scrubbing.duplicates import (
        DIGESTS,
        REPEATS,
        digest_shard,
        find_repeats,
        repeated_lines,
    )
    from leaklens.remedies.scrubbing.folder import publish_copies
    from leaklens.remedies.scrubbing.people import OwnRecords, check_people, pairs_of_people
    from leaklens.remedies.scrubbing.setup import scrubber_for, scrubber_of_files
    from leaklens.remedies.scrubbing.shard import scrub_shard
    from leaklens.remedies.scrubbing.text import Scrubber, choose_pairs
    from leaklens.remedies.scrubbing.witness import Remaining
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "CONTACTS", "DIGESTS", "REPEATS", "WITHHELD", "ItemFilter", "OwnRecord", "OwnRecords",
    "Redaction", "Remaining", "Requester", "Scrubber", "behind_filter", "check_people",
    "choose_pairs", "digest_shard", "filter_effect", "filtered_kinds", "find_personal",
    "find_repeats", "fragments_of", "pairs_of_people", "phrases_of", "publish_copies", "redact",
    "redact_stream", "remedies_table", "repeated_lines", "scrub_shard", "scrubber_for",
    "scrubber_of_files", "unlearning_row", "with_kind_keys", "written_forms",
]  # fmt: skip
