"""From token ids back to text."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models

from leaklens.base import InputError
from leaklens.base.text import characters_starting_in
from leaklens.corpus.token_names import tokenizer_files

Ids = NDArray[np.integer[Any]]

_DELIMITERS = (
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|begin_of_text|>",
    "</s>",
    "<s>",
    "<eos>",
    "<bos>",
)
_NEVER_IN_CHATS = set(_DELIMITERS) - {"</s>"}
LOOKED_AHEAD = 12
"""So many tokens from a delimiter on show whether a turn follows it."""
_NEXT_TURN = re.compile(
    r"(?P<end><[^<>]+>\s*)?(?:\[INST\]|(?:<\|?[a-z_]+\|?>|<[|｜])"
    r"(?P<role>(?i:system|user|assistant|model|tool|ipython|developer))\b)"
)


class TokenDecoder:
    """Turns the ids of one tokenizer back into text."""

    def __init__(self, files: dict[str, Path]) -> None:
        self._tokenizer = _load(files)
        vocabulary = self._tokenizer.get_vocab()
        self.size = max(vocabulary.values()) + 1
        names = [*_DELIMITERS, *_named_tokens(files.get("tokenizer_config.json"))]
        self.delimiters = sorted({vocabulary[name] for name in names if name in vocabulary})
        """The ids that stand between documents."""
        self._in_chats = {
            vocabulary[n] for n in names if n in vocabulary and n not in _NEVER_IN_CHATS
        }
        self._table = None
        if isinstance(self._tokenizer.decoder, decoders.ByteLevel):
            tokens = (self._tokenizer.id_to_token(number) or "" for number in range(self.size))
            self._table = _ByteTable(list(map(_bytes_of, tokens)))

    def document_ends(self, ids: Ids, count: int) -> list[int]:
        """List the places after the delimiters that end a document, among the first `count` ids.

        A chat's end token also ends each turn. So where another turn follows, a document ends only
        before a system turn, or, if nothing else parts the conversations, before a new question.
        """
        places = np.flatnonzero(
            np.logical_or.reduce([ids[:count] == one for one in self.delimiters])
        )
        ends, questions, last_role = [], [], None
        for place in places.tolist():
            turn = None
            if ids.item(place) in self._in_chats:
                following = ids[place : place + LOOKED_AHEAD].tolist()
                turn = _NEXT_TURN.match(
                    self._tokenizer.decode(following, skip_special_tokens=False)
                )
            role = turn and (turn["role"] or "user").lower()
            if turn is None or (role == "system" and turn["end"]):
                ends.append(place + 1)
            elif role == "user" and turn["end"] and last_role != "system":
                questions.append(place + 1)
            last_role = role
        parts_them = any(0 < end < count - LOOKED_AHEAD for end in ends)
        return ends if parts_them else sorted(ends + questions)

    def texts(self, ids: Ids, bounds: Sequence[int]) -> list[bytes]:
        """The UTF-8 of the documents between the bounds, without delimiters at their ends."""
        if self._table is None:
            return self.texts_slowly(ids, bounds)
        texts = self._table.texts(ids, self._trimmed(ids, bounds))
        try:
            pa.array(texts, pa.large_binary()).cast(pa.large_string())
        except pa.ArrowInvalid:  # A document was cut inside a character.
            return [text.decode(errors="replace").encode() for text in texts]
        return texts

    def texts_slowly(self, ids: Ids, bounds: Sequence[int]) -> list[bytes]:
        """Do what `texts` does, through the tokenizer's own decoder."""
        documents = [ids[start:end].tolist() for start, end in self._trimmed(ids, bounds)]
        texts = self._tokenizer.decode_batch(documents, skip_special_tokens=False)
        return [text.encode() for text in texts]

    def stored(self, ids: Ids) -> "StoredIds":
        """One document's ids, without the delimiters at its ends."""
        ((start, end),) = self._trimmed(ids, [0, len(ids)])
        return StoredIds(ids[start:end], self)

    def characters(self, ids: Ids) -> Ids:
        """Count the characters that each token adds to the text."""
        if self._table is not None:
            return self._table.characters[ids]
        stream = decoders.DecodeStream(skip_special_tokens=False)
        return np.array([len(stream.step(self._tokenizer, one) or "") for one in ids.tolist()])

    def fault(self, ids: Ids) -> str | None:
        """Say what is wrong if an id is not of this tokenizer. Else None."""
        if not len(ids) or (ids.min() >= 0 and ids.max() < self.size):
            return None
        beyond = int(ids.max() if ids.min() >= 0 else ids.min())
        return f"holds the token id {beyond:,}, and the tokenizer has only {self.size:,}"

    def _trimmed(self, ids: Ids, bounds: Sequence[int]) -> list[tuple[int, int]]:
        spans, delimiters = [], set(self.delimiters)
        for start, end in pairwise(bounds):
            while start < end and ids.item(end - 1) in delimiters:
                end -= 1
            while start < end and ids.item(start) in delimiters:
                start += 1
            spans.append((start, end))
        return spans


@dataclass
class StoredIds:
    """A document as a model saw it in training. Tokenizing its text again may give other ids."""

    ids: Ids
    decoder: TokenDecoder

    @cached_property
    def starts(self) -> Ids:
        """The character at which each token starts, and at which the last one ends."""
        return np.cumulative_sum(self.decoder.characters(self.ids), include_initial=True)

    def before(self, character: int, count: int) -> list[int]:
        """The last tokens that end by that character."""
        end = int(np.searchsorted(self.starts, character, side="right")) - 1
        return list(self.ids[max(end - count, 0) : end].tolist())


class _ByteTable:
    """Each token's bytes, in words of eight, which are copied whole and partly overwritten."""

    def __init__(self, tokens: list[bytes]) -> None:
        self._lengths = np.array(list(map(len, tokens)), np.uint32)
        self._places = np.cumulative_sum(self._lengths, dtype=np.uint32, include_initial=True)
        self._words = _words_of(np.frombuffer(b"".join(tokens) + bytes(8), np.uint8))
        self.characters = np.array(list(map(characters_starting_in, tokens)))

    def texts(self, ids: Ids, spans: list[tuple[int, int]]) -> list[bytes]:
        ids, listed = ids.astype(np.uint32, copy=False), np.array(spans, np.int64).reshape(-1, 2)
        if len(ids) and ids.max() >= len(self._lengths):
            raise IndexError("a token id is beyond the tokenizer")
        data = np.empty(_size(ids, self._lengths) + 8, np.uint8)
        ends = _copy(ids, listed, self._places, self._lengths, self._words, _words_of(data))
        return [data[start:end].tobytes() for start, end in pairwise([0, *ends.tolist()])]


def _words_of(data: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """The eight bytes from each byte on."""
    return np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))


@numba.njit(nogil=True)
def _size(ids: Ids, lengths: Ids) -> int:
    size = 0
    for token in ids:
        size += lengths[token]
    return size


@numba.njit(nogil=True)
def _copy(ids: Ids, spans: Ids, places: Ids, lengths: Ids, table: Ids, text: Ids) -> Ids:
    ends, at = np.empty(len(spans), np.uint64), np.uint64(0)
    for number in range(len(spans)):
        for token in ids[spans[number, 0] : spans[number, 1]]:
            text[at] = table[places[token]]
            for done in range(8, lengths[token], 8):
                text[at + np.uint64(done)] = table[places[token] + done]
            at += lengths[token]
        ends[number] = at
    return ends


@cache
def decoder_named(name: str) -> TokenDecoder:
    """The decoder of a corpus's `tokenizer`, loaded once."""
    return TokenDecoder(tokenizer_files(name))


def _load(files: dict[str, Path]) -> Tokenizer:
    path = files.get("tokenizer.json") or files["vocab.json"]
    try:
        if "tokenizer.json" in files:
            return Tokenizer.from_file(str(path))
        tokenizer = Tokenizer(models.BPE.from_file(str(path), str(files["merges.txt"])))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path} is not a tokenizer ({error}). Save or fetch it again.") from None
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _named_tokens(config: Path | None) -> list[str]:
    settings = json.loads(config.read_bytes()) if config else {}
    tokens = (settings.get(f"{role}_token") for role in ("eos", "bos", "pad"))
    return [token["content"] if isinstance(token, dict) else token for token in tokens if token]


def _bytes_of(token: str) -> bytes:
    """A token with a character that stands for no byte was added as plain text."""
    known = _byte_of_character()
    return bytes(map(known.__getitem__, token)) if known.keys() >= set(token) else token.encode()


@cache
def _byte_of_character() -> dict[str, int]:
    """GPT-2 writes a byte as itself if that is printable, and the others from U+0100 on."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = (byte for byte in range(256) if byte not in printable)
    return {chr(byte): byte for byte in printable} | {chr(256 + n): b for n, b in enumerate(others)}
