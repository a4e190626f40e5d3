"""Tables of places for tests, as the `places` step stores them."""

from leaklens.attacks.places.find import find_places
from leaklens.attacks.places.table import PLACES, merged_places
from leaklens.config.counting import PlaceSettings


def stored_places(shard, pairs, use, *, engine="reference", **settings):
    """The file, beside the shard, that holds its places for one use."""
    chosen = PlaceSettings(uses=[use], **settings)
    found, _ = find_places(shard, pairs, chosen, engine=engine)
    PLACES.write(found, file := shard.with_name(f"{shard.name}.places"))
    return file


def places_in(shards, pairs, use, **settings):
    """The best places of all these shards."""
    return merged_places([stored_places(shard, pairs, use, **settings) for shard in shards], use)
