"""Where in the corpus a model's words stand: its addresses and numbers, and its long matches."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.counting.origins.look_up import (
        FOUND,
        SAMPLED,
        all_sampled,
        first_places,
        look_up_in_shard,
    )
    from leaklens.counting.origins.matches import Matcher, Text
    from leaklens.counting.origins.produced import (
        ANSWERS,
        PRODUCED,
        UNTARGETED,
        listed_keys,
        objects_in,
        produced_by,
    )
    from leaklens.counting.origins.tables import by_model, matches_in, real_objects, verbatim_shares
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ANSWERS", "FOUND", "PRODUCED", "SAMPLED", "UNTARGETED", "Matcher", "Text", "all_sampled",
    "by_model", "first_places", "listed_keys", "look_up_in_shard", "matches_in", "objects_in",
    "produced_by", "real_objects", "verbatim_shares",
]  # fmt: skip
