"""A user's own sequences: JSON Lines with `text` or `tokens`, or the .npy files of Carlini et al."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from tokenizers import Tokenizer

from leaklens.base import InputError, read_text
from leaklens.base.limits import MAX_CONTEXT_TOKENS
from leaklens.base.text import without_surrogates
from leaklens.config import MAX_SEQUENCES, counts_beside
from leaklens.items.pairs import json_records
from leaklens.studies.memorization.schemas import SEQUENCES

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2 * 2**30
_KEPT_TOKENS = 2 * MAX_CONTEXT_TOKENS  # The longest context and the longest suffix.
_NPY_MAGIC = b"\x93NUMPY"
_KEYS = ("text", "tokens", "count", "subset")
_COUNT_LOOKALIKE = re.compile("counts|duplicates?|occurrences")


class _Given(NamedTuple):
    tokens: NDArray[np.int32]
    duplicates: int | None
    subset: str | None


def read_sequences(path: Path, ruler: Tokenizer) -> pl.DataFrame:
    """Read a user's file as a SEQUENCES frame, in which `sequence_id` is a row's number from 0."""
    if path.is_dir():
        path = _only_prompts_in(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes, the limit. Split it.")
    with path.open("rb") as file:
        is_npy = file.read(len(_NPY_MAGIC)) == _NPY_MAGIC
    if path.suffix.lower() == ".npy" and not is_npy:
        raise InputError(f"{path} is not a NumPy array. Download or save it again.")
    sequences = _from_npy(path, ruler) if is_npy else _from_json(path, ruler)
    if sequences.is_empty():
        raise InputError(f"{path} holds no sequence.")
    if sequences.height > MAX_SEQUENCES:
        raise InputError(f"{path} holds more than {MAX_SEQUENCES:,} sequences, the limit.")
    filled = sequences.with_columns(
        *(pl.lit(None).alias(name) for name in ("shard", "line", "start", "characters")),
        uniform=False,
        balanced=False,
        given=True,
    )
    return filled.select(*SEQUENCES.columns).cast(pl.Schema(SEQUENCES.columns))


def _only_prompts_in(folder: Path) -> Path:
    found = sorted(folder.glob("prompts_*.npy"))
    if len(found) != 1:
        raise InputError(
            f"memorization.sequences: {folder} holds {len(found)} files named prompts_<length>.npy."
            " Give the path of one file; the longest serves every context length."
        )
    return found[0]


def _from_npy(path: Path, tokenizer: Tokenizer) -> pl.DataFrame:
    tokens = _integers(path, dimensions=2, what="token ids, a sequence a row")
    counts = None
    if (counts_path := counts_beside(path)) is not None:
        counts = _integers(counts_path, dimensions=1, what="counts")
        if len(counts) != len(tokens) or (counts < 0).any():
            raise InputError(
                f"{counts_path} must hold a count of 0 or more for each of the {len(tokens):,} "
                f"rows of {path.name}. Use the two files of one length."
            )
    rows = np.arange(len(tokens)) if counts is None else np.flatnonzero(counts)
    if len(rows) < len(tokens):
        log.info(f"{len(tokens) - len(rows):,} rows with count 0 were dropped.")
    tokens = tokens[rows, -_KEPT_TOKENS:]
    unknown = ((tokens < 0) | (tokens >= tokenizer.get_vocab_size())).any(axis=1)
    if unknown.any():
        raise InputError(f"{path}, row {rows[unknown.argmax()]}: {_unknown_id(tokenizer)}")
    return pl.DataFrame({"sequence_id": rows, "tokens": tokens.astype(np.int32)}).with_columns(
        pl.col("tokens").arr.to_list(),
        duplicates=None if counts is None else pl.Series(counts[rows]),
        subset=None,
    )


def _integers(path: Path, *, dimensions: int, what: str) -> NDArray[np.integer]:
    try:
        array = np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        raise InputError(
            f"{path} is cut short, or is not a plain NumPy array. Download or save it again."
        ) from None
    if not isinstance(array, np.ndarray) or array.ndim != dimensions or not array.size:
        raise InputError(f"{path} must be an array of {what}, with {dimensions} dimension(s).")
    if array.dtype.kind == "f" and np.isfinite(array).all() and (array % 1 == 0).all():
        array = array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise InputError(f"{path} holds {array.dtype}, but {what} are whole numbers.")
    native: NDArray[np.integer] = array.astype(array.dtype.newbyteorder("="), copy=False)
    return native


def _from_json(path: Path, tokenizer: Tokenizer) -> pl.DataFrame:
    rows = list(_json_rows(path, tokenizer))
    if 0 < (uncounted := sum(row.duplicates is None for row in rows)) < len(rows):
        log.warning(f"{path}: {uncounted:,} of {len(rows):,} sequences have no `count`.")
    return pl.DataFrame(
        {
            "tokens": pl.Series([pl.Series(row.tokens) for row in rows], dtype=pl.List(pl.Int32)),
            "duplicates": pl.Series([row.duplicates for row in rows], dtype=pl.Int64),
            "subset": pl.Series([row.subset for row in rows], dtype=pl.String),
        }
    ).with_row_index("sequence_id")


def _json_rows(path: Path, tokenizer: Tokenizer) -> Iterator[_Given]:
    example = '{"text": "..."} or {"tokens": [464, 3290], "count": 8}'
    known_ids = tokenizer.get_vocab_size()
    for line, written in json_records(read_text(path), str(path), example=example):
        where = f"{path}, line {line}"
        record = {key.strip().lower(): value for key, value in written.items()}
        text, tokens, count, subset = (record.get(key) for key in _KEYS)
        if "count" not in record and (alike := next(filter(_COUNT_LOOKALIKE.fullmatch, record), 0)):
            raise InputError(f"{where} has `{alike}`, which is not read. Name it `count`.")
        if tokens is not None:
            ids = [_whole(token) for token in tokens] if isinstance(tokens, list) else []
            if not ids or None in ids:
                raise InputError(f"{where}: `tokens` must be a list of token ids, as in {example}.")
            if any(token is not None and token >= known_ids for token in ids):
                raise InputError(f"{where}: {_unknown_id(tokenizer)}")
        elif isinstance(text, str) and text:
            ids = [*tokenizer.encode(without_surrogates(text), add_special_tokens=False).ids]
        else:
            raise InputError(f"{where} has neither `text` nor `tokens`. Write {example}.")
        duplicates = _whole(count)
        if duplicates is None and count not in (None, ""):
            raise InputError(f"{where}: `count` must be a whole number of 0 or more, such as 8.")
        name = without_surrogates(subset) if isinstance(subset, str) else None
        yield _Given(np.array(ids[-_KEPT_TOKENS:], np.int32), duplicates, name)


def _whole(written: object) -> int | None:
    """Return the whole number that is written, or None.

    Data frames write 8 as 8.0 once a column has a gap. But "1.000" may mean a thousand.
    """
    if not isinstance(written, str):
        return None
    whole = re.fullmatch(r"\s*([0-9]{1,14})(?:\.00?)?\s*", written)
    return int(whole[1]) if whole else None


def _unknown_id(tokenizer: Tokenizer) -> str:
    return (
        f"a token id is not among the {tokenizer.get_vocab_size():,} of `memorization.tokenizer`. "
        "Set that to the tokenizer that made the ids."
    )
