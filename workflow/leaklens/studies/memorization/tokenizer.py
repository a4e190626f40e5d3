"""The tokenizer in whose tokens sequences are measured, kept in one file of its own.

Reading that file takes neither torch nor transformers, so jobs on shards start quickly.
"""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from leaklens.base import InputError
from leaklens.base.storage import write_text


def save_tokenizer(folder: Path, target: Path) -> None:
    """Write the tokenizer of a transformers folder as one file, without padding or truncation."""
    tokenizer = (
        load_tokenizer(saved)
        if (saved := folder / "tokenizer.json").is_file()
        else _convert(folder)
    )
    tokenizer.no_truncation()
    tokenizer.no_padding()
    write_text(target, tokenizer.to_str())


def load_tokenizer(path: Path) -> Tokenizer:
    """Read a tokenizer.json, or raise an InputError."""
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path} is not a tokenizer ({error}). Save or fetch it again.") from None


def split_text(ruler: Tokenizer, context: Sequence[int], suffix: Sequence[int]) -> tuple[str, str]:
    """Decode a context and its suffix. A character that the two share goes to the suffix."""
    before, whole = (
        ruler.decode(list(tokens), skip_special_tokens=False).rstrip("\ufffd")
        for tokens in (context, [*context, *suffix])
    )
    return before.lstrip("\ufffd"), whole[len(before) :]


def _convert(folder: Path) -> Tokenizer:
    from leaklens.models import Tokenizer as ModelTokenizer

    tokenizer: Tokenizer | None = getattr(ModelTokenizer(folder).backend, "backend_tokenizer", None)
    if tokenizer is None:
        raise InputError(
            f"The tokenizer in {folder} cannot tell where its tokens stand in a text. "
            "Name one that has a tokenizer.json."
        )
    return tokenizer
