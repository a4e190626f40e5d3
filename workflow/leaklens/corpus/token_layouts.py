"""Where the ids and the documents are in the token files of Megatron, OLMo, datatrove and llm.c."""

import csv
import gzip
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from leaklens.base import InputError
from leaklens.corpus.token_decoding import LOOKED_AHEAD, Ids, TokenDecoder
from leaklens.corpus.token_names import BLOCK_TOKENS, pieces_of, sidecar

_MEGATRON = struct.Struct("<9sQBQQ")
_MEGATRON_TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2", 9: "<u4"}
_LLM_C = {(20240520, 1): "<u2", (20240801, 7): "<u4"}
_LLM_C_HEADER_BYTES = 1024


class TokenFile:
    """A file of token ids, with any header, index and further pieces."""

    def __init__(self, path: Path, decoder: TokenDecoder, token_bytes: int | None) -> None:
        self._path, self._decoder, self._pieces = path, decoder, pieces_of(path)
        self._sizes = [piece.stat().st_size for piece in self._pieces]
        self._offset = 0
        self._stated: int | None = None
        """The number of tokens by the header or the index."""
        self._ends: Any = None
        """Of the documents, in tokens, if there is an index."""
        stored = self._read_header() or self._read_index()
        if stored and token_bytes not in (None, np.dtype(stored).itemsize):
            raise self._bad(
                f"says that a token has {np.dtype(stored).itemsize} bytes", "`token_bytes`"
            )
        size = sum(self._sizes) - self._offset
        fitting = next((n for n in (2, 4) if self._stated and n * self._stated == size), None)
        width = token_bytes or fitting or (2 if decoder.size <= 2**16 else 4)
        self._type = np.dtype(stored or f"<u{width}")
        self.tokens, extra = divmod(size, self._type.itemsize)
        if self._stated is not None and (extra or self._stated != self.tokens):
            raise InputError(
                f"{path} has {size:,} bytes of ids, and its index or header counts {self._stated:,} "
                f"tokens of {self._type.itemsize} bytes. It is cut short, lacks a piece, or has "
                "another file's index. Copy it again."
            )
        if extra or not size:
            raise InputError(f"{path} is empty or cut short. Copy it again.")
        halves = self.read(0, min(self.tokens, 2**12))[1::2]
        if not stored and width == 2 and len(halves) >= 16 and halves.max() <= 3:
            raise self._bad("has 0 or 1 as every second id", "`token_bytes`, which should be 4")

    def documents(self, part: int, parts: int) -> Iterator[list[int]]:
        """For each block of one part, the bounds of the documents that end in it."""
        blocks = -(-self.tokens // BLOCK_TOKENS)
        first, stop = blocks * part // parts, blocks * (part + 1) // parts
        start = 0
        if first and self._ends is None:
            start = self._ends_in(first - 1)[-1]
        elif first and (before := bisect_right(self._ends, first * BLOCK_TOKENS)):
            start = int(self._ends[before - 1])
        for block in range(first, stop):
            if ends := self._ends_in(block):
                yield [start, *ends]
                start = ends[-1]

    @property
    def has_index(self) -> bool:
        """Whether an index tells where documents end. Otherwise delimiters do."""
        return self._ends is not None

    def read(self, start: int, end: int) -> Ids:
        """Read the ids from the token `start` up to `end`."""
        at, wanted = self._offset + start * self._type.itemsize, (end - start) * self._type.itemsize
        data = b""
        for piece, size in zip(self._pieces, self._sizes, strict=True):
            if at < size and len(data) < wanted:
                with piece.open("rb") as file:
                    file.seek(at)
                    data += file.read(wanted - len(data))
            at = max(at - size, 0)
        ids = np.frombuffer(data, self._type)
        if fault := self._decoder.fault(ids):
            raise self._bad(fault, "`tokenizer` and `token_bytes`")
        return ids

    def _ends_in(self, block: int) -> list[int]:
        start, end = block * BLOCK_TOKENS, min((block + 1) * BLOCK_TOKENS, self.tokens)
        if self._ends is not None:
            first = bisect_right(self._ends, start) if block else 0
            ends = [int(n) for n in self._ends[first : bisect_right(self._ends, end)]]
            if any(a > b for a, b in pairwise([start, *ends, end])):
                raise self._damaged_index()
            return ends
        ids = self.read(start, min(end + LOOKED_AHEAD, self.tokens))
        ends = [start + place for place in self._decoder.document_ends(ids, end - start)]
        # Where a whole block has no delimiter it is cut, so that memory stays bounded.
        return ends if ends and (end < self.tokens or ends[-1] == end) else [*ends, end]

    def _read_header(self) -> Any:
        with self._path.open("rb") as file:
            head = file.read(12)
            if head.startswith(b"\x93NUMPY"):
                try:
                    array = np.load(self._path, mmap_mode="r")
                except ValueError:
                    raise InputError(f"{self._path} is cut short. Copy it again.") from None
                if array.dtype.kind not in "iu" or not array.flags.c_contiguous:
                    raise InputError(f"{self._path} holds no rows of token ids. Leave it out.")
                self._offset = array.offset
                self._read_index()
                return array.dtype.str
        *marks, count = struct.unpack("<3i", head.ljust(12))
        if stored := _LLM_C.get((marks[0], marks[1])):
            self._offset, self._stated = _LLM_C_HEADER_BYTES, count
        return stored

    def _read_index(self) -> str | None:
        """Read any index beside the file, and return the ids' type if it tells that."""
        try:
            if index := sidecar(self._path, ".idx"):
                return self._read_megatron(index)
            if index := sidecar(self._path, ".index"):
                self._ends = np.memmap(index, "<u8", "r")
            elif index := sidecar(self._path, ".csv.gz"):
                with gzip.open(index, "rt", newline="", errors="replace") as rows:
                    self._ends = np.fromiter((int(row[1]) for row in csv.reader(rows)), np.int64)
            self._stated = None if index is None else int(self._ends[-1])
        except (ValueError, IndexError, OSError, EOFError, struct.error):
            raise self._damaged_index() from None
        if metadata := sidecar(self._path, ".metadata"):
            width = metadata.read_text(errors="replace").partition("\n")[0].rpartition("|")[2]
            return f"<u{width}" if width in ("2", "4") else None
        return None

    def _read_megatron(self, index: Path) -> str:
        with index.open("rb") as file:
            mark, version, code, sequences, bounds = _MEGATRON.unpack(file.read(_MEGATRON.size))
        if (mark, version) != (b"MMIDIDX\0\0", 1) or code not in _MEGATRON_TYPES:
            raise InputError(
                f"{index} is no Megatron index of token ids. Write it again, as `mmap`."
            )
        lengths = np.memmap(index, "<i4", "r", _MEGATRON.size, sequences)
        offsets = np.memmap(index, "<i8", "r", _MEGATRON.size + 4 * sequences, sequences)
        firsts = np.memmap(index, "<i8", "r", _MEGATRON.size + 12 * sequences, bounds)
        width = np.dtype(_MEGATRON_TYPES[code]).itemsize
        if firsts[0] != 0 or firsts[-1] != sequences or offsets[0] != 0:
            raise self._damaged_index()
        self._ends = _MegatronEnds(lengths, offsets, firsts, width, self._damaged_index())
        self._stated = int(offsets[-1]) // width + int(lengths[-1])
        return _MEGATRON_TYPES[code]

    def _damaged_index(self) -> InputError:
        return InputError(f"The index of {self._path} is damaged or cut short. Copy it again.")

    def _bad(self, fault: str, settings: str) -> InputError:
        return InputError(f"{self._path} {fault}. Check the corpus's {settings}.")


class _MegatronEnds:
    """The ends of the documents in a Megatron index, as a sequence.

    Worked out when asked for: the Pile's index has 210 million documents.
    """

    def __init__(
        self, lengths: Any, offsets: Any, firsts: Any, width: int, damage: Exception
    ) -> None:
        self._lengths, self._offsets, self._firsts = lengths, offsets, firsts
        self._width, self._damage = width, damage

    def __len__(self) -> int:
        return len(self._firsts) - 1

    def __getitem__(self, documents: int | slice) -> Any:
        after = self._firsts[1:][documents]
        if np.size(after) and not 0 <= np.min(after) <= np.max(after) <= len(self._offsets):
            raise self._damage
        last = np.maximum(after - 1, 0)
        ends = np.where(after > 0, self._offsets[last] // self._width + self._lengths[last], 0)
        following = self._offsets[np.minimum(after, len(self._offsets) - 1)] // self._width
        if np.any((ends != following) & (after < len(self._offsets))):
            raise self._damage
        return ends
