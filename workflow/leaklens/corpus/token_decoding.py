"""From token ids back to text."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models

from leaklens.corpus.token_names import tokenizer_files
from leaklens.errors import InputError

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


class Decoder:
    def __init__(self, files: dict[str, Path]) -> None:
        self._tokenizer = _load(files)
        vocabulary = self._tokenizer.get_vocab()
        self.size = max(vocabulary.values()) + 1
        names = [*_DELIMITERS, *_named_tokens(files.get("tokenizer_config.json"))]
        self.delimiters = sorted({vocabulary[name] for name in names if name in vocabulary})
        """The ids that stand between documents."""
        self._table = None
        if isinstance(self._tokenizer.decoder, decoders.ByteLevel):
            tokens = (self._tokenizer.id_to_token(number) or "" for number in range(self.size))
            self._table = pa.array(list(map(_bytes_of, tokens)), pa.large_binary())

    def texts(self, ids: Ids, bounds: Sequence[int]) -> list[bytes]:
        """The UTF-8 of the documents between the bounds, without delimiters at their ends."""
        if self._table is None:
            return self.texts_slowly(ids, bounds)
        _, offsets, data = self._table.take(pa.array(ids)).buffers()
        places = np.frombuffer(offsets, np.int64)[np.array(self._trimmed(ids, bounds), np.int64)]
        view = memoryview(data or b"")
        texts = [bytes(view[start:end]) for start, end in places.tolist()]
        try:
            pa.array(texts, pa.large_binary()).cast(pa.large_string())
        except pa.ArrowInvalid:  # A document was cut inside a character.
            return [text.decode(errors="replace").encode() for text in texts]
        return texts

    def texts_slowly(self, ids: Ids, bounds: Sequence[int]) -> list[bytes]:
        documents = [ids[start:end].tolist() for start, end in self._trimmed(ids, bounds)]
        texts = self._tokenizer.decode_batch(documents, skip_special_tokens=False)
        return [text.encode() for text in texts]

    def fault(self, ids: Ids) -> str | None:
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


@cache
def decoder_named(name: str) -> Decoder:
    return Decoder(tokenizer_files(name))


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
