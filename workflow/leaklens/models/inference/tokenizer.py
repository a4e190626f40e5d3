"""Text to token ids and back, by the same rules on every path."""

import re
from collections.abc import Sequence
from copy import copy
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from jinja2 import TemplateError
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from leaklens.base import InputError, needs_sentencepiece, require_extra
from leaklens.config.model_folders import chat_template
from leaklens.models.inference.offline import offline
from leaklens.models.inference.thinking import (
    THINKING_OFF,
    THINKING_ON,
    at_the_answer,
    opens_thought,
)

# A continuation is encoded after this, so that no tokenizer takes it for the start of a text.
_ANCHOR = "\n"
# Some templates print today's date, with which no answer could be repeated tomorrow.
_TEMPLATE_DATE = datetime(2024, 7, 26)


class EncodedPrompt(NamedTuple):
    """A prompt's tokens, as the model reads them."""

    tokens: list[int]
    cut: bool
    """Whether tokens were dropped on the left to fit the model's positions."""


def foreign_tokenizer(folder: Path, known: int) -> InputError:
    """The error for a tokenizer that gives ids which its model does not know."""
    return InputError(
        f"The tokenizer in {folder} gives ids beyond the {known:,} that the model knows. Save the "
        "model with the tokenizer that it was trained with, or name that one as `tokenizer`."
    )


class Tokenizer:
    """A model's tokenizer, with its chat template."""

    @offline()
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if needs_sentencepiece(folder):
            require_extra("sentencepiece")
        try:
            self.backend = AutoTokenizer.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False
            )
        except Exception as error:  # tokenizers raises nothing narrower.
            reason = " ".join(str(error).split())[:300]
            raise InputError(
                f"The tokenizer in {folder} does not load: {reason} Install what it needs, or name "
                "another copy as the model's `tokenizer`."
            ) from None
        # Through transformers first, which switches off any saved padding and truncation.
        full, bare = self.backend.encode("a"), self.encode(["a"])[0]
        if not bare:
            raise InputError(f"{folder} holds no tokenizer. Save one there with `save_pretrained`.")
        self.opening: list[int] = full[: full.index(bare[0])]
        """What the tokenizer puts before every text, such as a beginning-of-sequence token."""
        self.chat_template = chat_template(folder)
        self._switches, self._pieces = THINKING_OFF, _Pieces(self)

    def thinking(self) -> Self:
        """Return a copy whose chat template lets the model think."""
        other = copy(self)
        other._switches = THINKING_ON
        return other

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return dict(self.backend.get_vocab())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Encode each text, adding no special tokens."""
        if not texts:
            return []
        if (rust := self._rust) is not None:
            return [found.ids for found in rust.encode_batch_fast(texts, add_special_tokens=False)]
        encoded = self.backend(
            list(texts), add_special_tokens=False, return_attention_mask=False, verbose=False
        )
        return list(encoded["input_ids"])

    def encode_with_ends(self, texts: Sequence[str]) -> list[tuple[list[int], list[int]]]:
        """Encode each text as `encode` does, and give the character at which each token ends."""
        if not texts:
            return []
        if not self.backend.is_fast:
            raise InputError(
                f"The tokenizer in {self.folder} does not tell where its tokens stand. Name a copy "
                "with a tokenizer.json as the model's `tokenizer`."
            )
        found = self.backend(
            list(texts), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        both = zip(found["input_ids"], found["offset_mapping"], strict=True)
        return [(tokens, [end for _, end in offsets]) for tokens, offsets in both]

    def chat_text(self, turns: list[dict[str, str]], reply: str) -> str:
        """Write a conversation by the model's template, up to where the model goes on."""
        turns, opened = self._fitted(turns, add_generation_prompt=True)
        if not reply:
            return opened
        try:
            started = self._render(
                [*turns, {"role": "assistant", "content": reply}], continue_final_message=True
            )
        except (TemplateError, ValueError):
            started = ""
        # Some templates put a space before a reply. Others switch thinking off only in a new turn.
        if started.startswith(opened) and not opens_thought(started.removesuffix(reply.strip())):
            return started
        return at_the_answer(opened) + reply

    def conversation_text(self, turns: list[dict[str, str]]) -> str:
        """Write a whole conversation as in training, with its own opening and end tokens."""
        return self._fitted(turns)[1]

    def text_as_given(self, turns: list[dict[str, Any]], tools: list[Any] | None) -> str | None:
        """Write a whole conversation with tool calls or parts. None if the template refuses it."""
        try:
            return self._render(turns, tools=tools)
        except (TemplateError, TypeError, ValueError):
            return None

    def _fitted(
        self, turns: list[dict[str, str]], **ending: Any
    ) -> tuple[list[dict[str, str]], str]:
        """The turns in a form that the template takes, and their text."""
        if self.chat_template is None:
            raise InputError(
                f"The tokenizer in {self.folder} has no chat template, which chat prompts need. "
                "Set the model's `chat` to false, or its `tokenizer` to one that has a template."
            )
        try:
            return turns, self._render(turns, **ending)
        except TemplateError as error:
            if len(turns) > 1 and turns[0]["role"] == "system":
                # A template that has no system role is given those words in the next turn.
                system, first, *rest = turns
                joined = {**first, "content": f"{system['content']}\n\n{first['content']}"}
                return self._fitted([joined, *rest], **ending)
            if turns[0]["role"] == "assistant":  # Some want the user to speak first.
                return self._fitted([{"role": "user", "content": ""}, *turns], **ending)
            raise InputError(
                f"The chat template in {self.folder} refuses a conversation: {error}. Mend the "
                "template, or leave this prompt out of the task's `prompts`."
            ) from None

    def _render(self, turns: list[dict[str, str]], **ending: Any) -> str:
        text = self.backend.apply_chat_template(
            turns,
            chat_template=_on_a_fixed_date(self.chat_template or ""),
            tokenize=False,
            **(self._switches | ending),
        )
        return str(text)

    def encode_continuations(self, texts: Sequence[str]) -> list[list[int]]:
        """Encode each text as it would stand after other text, and not at a start."""
        anchor, *anchored = self.encode([_ANCHOR + text for text in ("", *texts)])
        return [
            tokens[len(anchor) :] if tokens[: len(anchor)] == anchor else self.encode([text])[0]
            for text, tokens in zip(texts, anchored, strict=True)
        ]

    def prompt(self, tokens: list[int], room: int) -> EncodedPrompt:
        """The opening tokens, and as many of the last `tokens` as fit in `room` with them."""
        kept = tokens[max(len(self.opening) + len(tokens) - room, 0) :]
        # A model needs one token to go on from.
        return EncodedPrompt(self.opening + kept or [self._blank()], len(kept) < len(tokens))

    def cut(self, tokens: list[int], room: int) -> EncodedPrompt:
        """As many of a whole prompt's last tokens as fit in `room`. Any opening stays."""
        if len(tokens) <= room:
            return EncodedPrompt(tokens or [self._blank()], False)
        kept = self.opening if tokens[: len(self.opening)] == self.opening else []
        return EncodedPrompt(kept + tokens[len(tokens) - room + len(kept) :], True)

    def extended(
        self, texts: list[str], sequences: list[list[int]], starts: list[int]
    ) -> list[str]:
        """Return each `decode_apart` of sequence[start:], given its text before the last token.

        That token's own text is joined on, which is far quicker than decoding all again. Where a
        character may be split over tokens, or nothing is there to join it to, all is decoded.
        """
        pieces, special = self._pieces, self.special_tokens
        joined = [text + pieces[tokens[-1]] for text, tokens in zip(texts, sequences, strict=True)]
        unsure = [
            index
            for index, (before, after) in enumerate(zip(texts, joined, strict=True))
            if not before or "\ufffd" in after[len(before) - 1 :] or sequences[index][-2] in special
        ]
        whole = self.decode_apart([sequences[index][starts[index] :] for index in unsure])
        for index, text in zip(unsure, whole, strict=True):
            joined[index] = text
        return joined

    def decode(self, sequences: Sequence[Sequence[int]], *, special: bool = False) -> list[str]:
        """The text of each sequence, with its spaces as they are."""
        if not sequences:
            return []
        if (rust := self._rust) is not None:
            return [rust.decode(tokens, skip_special_tokens=not special) for tokens in sequences]
        texts = self.backend.batch_decode(
            [list(tokens) for tokens in sequences],
            skip_special_tokens=not special,
            clean_up_tokenization_spaces=False,
        )
        return list(texts)

    def text_of_stored(self, ids: Sequence[int] | None) -> str:
        """Decode a corpus's ids to whole characters. Empty if they cannot be this tokenizer's."""
        if not ids or max(ids) >= len(self.vocabulary):
            return ""
        return self.decode([ids], special=True)[0].strip("\ufffd")

    def decode_apart(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        """Decode, with a line break where dropping a special token would join two words."""
        texts, special = self.decode(sequences), self.special_tokens.keys()
        for index, tokens in enumerate(sequences):
            if not special.isdisjoint(tokens[1:-1]):
                apart = self.without_special(self.decode([tokens], special=True)[0], tokens)
                if apart.split() != texts[index].split():
                    texts[index] = apart
        return texts

    def without_special(self, text: str, tokens: Sequence[int]) -> str:
        """Take the special ones of `tokens` out of some of their text, and keep words apart."""
        found = sorted(self.special_tokens[token] for token in self.special_tokens.keys() & tokens)
        pieces = re.split("|".join(map(re.escape, reversed(found))), text) if found else [text]
        text = ""
        for piece in pieces:
            text += f"\n{piece}" if text[-1:].strip() and piece[:1].strip() else piece
        return text

    @cached_property
    def special_tokens(self) -> dict[int, str]:
        """The text of each special token, by its id."""
        added = getattr(self.backend, "added_tokens_decoder", {})
        ids = [*self.backend.all_special_ids, *(i for i, token in added.items() if token.special)]
        texts = self.decode([[token] for token in ids], special=True)
        return {token: text.strip() for token, text in zip(ids, texts, strict=True) if text.strip()}

    def decode_continuation(self, tokens: Sequence[int]) -> str:
        """The text that tokens add. Some tokenizers drop a space at the start of a text."""
        (anchor,) = self.encode([_ANCHOR])
        before, text = self.decode([anchor, [*anchor, *tokens]], special=True)
        return text[len(before) :]

    @cached_property
    def _rust(self) -> Any:
        """What transformers hands the work to, unless this tokenizer has ways of its own."""
        kind = type(self.backend)
        usual = isinstance(self.backend, PreTrainedTokenizerFast) and all(
            getattr(kind, name) is getattr(PreTrainedTokenizerFast, name)
            for name in ("__call__", "_encode_plus", "batch_decode", "decode", "_decode")
        )
        return self.backend.backend_tokenizer if usual else None

    def _blank(self) -> int:
        for token in (self.backend.bos_token_id, self.backend.eos_token_id):
            if token is not None:
                return int(token)
        return self.encode([_ANCHOR])[0][0]


@cache
def _on_a_fixed_date(template: str) -> str:
    return re.sub(
        r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""",
        lambda call: f"{call[1]}{_TEMPLATE_DATE.strftime(call[2])}{call[1]}",
        template,
    )


class _Pieces(dict[int, str]):
    """The text that each token adds in the middle of a text, decoded when it is first met."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._decode = tokenizer.decode
        self._anchor = tokenizer.encode(["a"])[0]
        self._length = len(self._decode([self._anchor])[0])

    def __missing__(self, token: int) -> str:
        self[token] = self._decode([[*self._anchor, token]])[0][self._length :]
        return self[token]
