"""Text to token ids and back, by the same rules on every path."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from transformers import AutoTokenizer

from leaklens.errors import InputError

# A continuation is encoded after this, so that no tokenizer takes it for the start of a text.
_ANCHOR = "\n"


class Prompt(NamedTuple):
    tokens: list[int]
    cut: bool
    """Whether tokens were dropped on the left to fit the model's positions."""


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        try:
            self.backend = AutoTokenizer.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False
            )
        except (OSError, ValueError, TypeError, ImportError) as error:
            raise InputError(
                f"The tokenizer in {folder} does not load: {str(error).strip().splitlines()[0]}"
            ) from None
        bare, full = self.encode(["a"])[0], self.backend.encode("a")
        if not bare:
            raise InputError(f"{folder} holds no tokenizer. Save one there with `save_pretrained`.")
        self.opening: list[int] = full[: full.index(bare[0])]
        """What the tokenizer puts before every text, such as a beginning-of-sequence token."""

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return dict(self.backend.get_vocab())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        encoded = self.backend(
            list(texts), add_special_tokens=False, return_attention_mask=False, verbose=False
        )
        return list(encoded["input_ids"])

    def encode_continuations(self, texts: Sequence[str]) -> list[list[int]]:
        anchor, *anchored = self.encode([_ANCHOR + text for text in ("", *texts)])
        return [
            tokens[len(anchor) :] if tokens[: len(anchor)] == anchor else self.encode([text])[0]
            for text, tokens in zip(texts, anchored, strict=True)
        ]

    def prompt(self, tokens: list[int], room: int) -> Prompt:
        """The opening tokens, and as many of the last `tokens` as fit in `room` with them."""
        kept = tokens[max(len(self.opening) + len(tokens) - room, 0) :]
        # A model needs one token to go on from.
        return Prompt(self.opening + kept or [self._blank()], len(kept) < len(tokens))

    def decode(self, sequences: Sequence[Sequence[int]], *, special: bool = False) -> list[str]:
        """The text of each sequence, with its spaces as they are."""
        if not sequences:
            return []
        texts = self.backend.batch_decode(
            [list(tokens) for tokens in sequences],
            skip_special_tokens=not special,
            clean_up_tokenization_spaces=False,
        )
        return list(texts)

    def decode_continuation(self, tokens: Sequence[int]) -> str:
        """The text that tokens add. Some tokenizers drop a space at the start of a text."""
        (anchor,) = self.encode([_ANCHOR])
        before, text = self.decode([anchor, [*anchor, *tokens]], special=True)
        return text[len(before) :]

    def _blank(self) -> int:
        for token in (self.backend.bos_token_id, self.backend.eos_token_id):
            if token is not None:
                return int(token)
        return self.encode([_ANCHOR])[0][0]
