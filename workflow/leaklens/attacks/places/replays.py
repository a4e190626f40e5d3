"""For replay prompts: a conversation up to the reply that holds a pair's object, as JSON `text`."""

import json
from collections.abc import Iterator
from itertools import islice

from leaklens.attacks.places.choice import HASH_BITS, LowestRanks, Offer
from leaklens.base import seeded_rank
from leaklens.corpus import Batch, Turn, as_messages
from leaklens.counting import Mentions


class Replays(LowestRanks):
    """Prefers a conversation that has not given the object away, then one that names the subject."""

    def offers(self, batch: Batch, mentions: Mentions) -> Iterator[Offer]:
        # Turn by turn, since a mention in the whole document may reach from one into the next.
        conversations = [turns for _, turns in batch.conversations()]
        said = iter(self.locator.labels_in([turn.text for own in conversations for turn in own]))
        for turns in conversations:
            seen: set[int] = set()
            for index, labels in enumerate(islice(said, len(turns))):
                objects = labels & self.locator.pairs_of_object.keys()
                if objects and turns[index].role == "assistant":
                    yield from self._of_reply(turns[: index + 1], objects, seen)
                seen |= objects

    def _of_reply(self, turns: list[Turn], objects: set[int], seen: set[int]) -> Iterator[Offer]:
        """Offer what leads to the last of `turns`, up to the user's last turn."""
        messages = as_messages(turns[:-1])
        if messages and messages[-1]["role"] == "assistant":
            del messages[-1]
        if not messages:
            return
        (mentioned,) = self.locator.labels_in(["\n".join(turn.text for turn in turns)])
        text = json.dumps(messages)
        draw = seeded_rank(self.seed, "replay", text) % 2**HASH_BITS
        for label in objects:
            for pair, subject in self.locator.pairs_of_object[label]:
                flaws = 2 * (label in seen) + (subject not in mentioned)
                yield Offer(pair, flaws << HASH_BITS | draw, text)
