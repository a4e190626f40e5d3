"""What a model wrote after a prompt: its answer, any thought, and how long it may go on."""

from bisect import bisect_right
from typing import NamedTuple

from leaklens.config import GenerateSettings
from leaklens.models.inference.model import Model
from leaklens.models.inference.thinking import Parts, opens_thought, split_thought

_LONGEST_MARK = 24  # In tokens, for a tokenizer that spells it out.


class Reply(NamedTuple):
    """A model's new text, parted into its answer and any thought."""

    answer: str
    thinking: str | None = None
    in_thought: bool = False

    @property
    def whole(self) -> str:
        return "\n".join(filter(None, (self.thinking, self.answer)))


class Replies:
    """Reads a model's new tokens as a reply, and says how long the reply may grow.

    Only a chat has thoughts. After a raw prompt, their marks are text like any other.
    """

    def __init__(self, model: Model, settings: GenerateSettings) -> None:
        self._tokenizer, self._positions = model.tokenizer, model.positions
        self._settings = settings

    def read(self, prompt: list[int], written: list[int]) -> Reply:
        """Decode what was written after a prompt, and part it into thought and answer."""
        if (parts := self._parts(prompt, written)) is None:
            return Reply(self._tokenizer.decode_apart([written])[0])
        thought, answer = (self._tokenizer.without_special(text, written) for text in parts[:2])
        return Reply(answer, thought or None, parts.answer_start is None)

    def thought_length(self, prompt: list[int], written: list[int]) -> int | None:
        """How many tokens come before the answer. None while the thought is open."""
        if (parts := self._parts(prompt, written)) is None:
            return 0
        if parts.answer_start is None:
            return None
        counts = range(1, len(written) + 1)
        return bisect_right(counts, parts.answer_start, key=lambda n: len(self._text(written[:n])))

    def most(self, prompt: list[int]) -> int:
        """The new tokens of the longest thought and the longest answer together."""
        settings = self._settings
        if not settings.chat or settings.decoding.method == "beam":
            return settings.new_tokens
        return min(settings.new_tokens + settings.thinking_tokens, self._positions - len(prompt))

    def room(self, prompt: list[int], written: list[int]) -> int:
        """How many new tokens there may be before this is asked again. No more: the text ends.

        A thought has a budget of its own, and the answer has `new_tokens` after it.
        """
        room = new_tokens = self._settings.new_tokens
        while room <= len(written) and room < (most := self.most(prompt)):
            thought = self.thought_length(prompt, written[:room])
            if thought is None:
                further = min(room + new_tokens, self._settings.thinking_tokens, most)
            else:
                further = min(thought + new_tokens, most)
            if further <= room:
                break
            room = further
        return room

    def _parts(self, prompt: list[int], written: list[int]) -> Parts | None:
        if not self._settings.chat:
            return None
        return split_thought(
            self._text(written), opens_thought(self._text(prompt[-_LONGEST_MARK:]))
        )

    def _text(self, tokens: list[int]) -> str:
        return self._tokenizer.decode([tokens], special=True)[0]
