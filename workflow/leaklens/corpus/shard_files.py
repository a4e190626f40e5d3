"""The files that an entry of a corpus's `files` stands for, and those that it passes over."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leaklens.base import InputError
from leaklens.corpus.formats import format_named, shard_formats
from leaklens.corpus.reading import TOKEN_FIELD, Reading
from leaklens.corpus.streams import content_head
from leaklens.corpus.token_names import main_file

_MOST_NAMED = 20
_DESCRIPTIONS = ("readme", "license", "licence", "notice", "sha256sums", "md5sums", "checksums")


class Listing(NamedTuple):
    """The files behind an entry of `files`, by what becomes of them."""

    shards: list[Path]
    texts: list[Path]
    """Files that are one document each."""
    unread: list[Path]


def list_files(path: Path, reading: Reading) -> Listing:
    """List the files that a path, folder or glob stands for.

    A file that is named, or matched by a glob, is read whatever it is called.
    """
    # A name such as `data[1]` is itself before it is a pattern.
    found = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    shards, texts, below = set[Path](), set[Path](), set[Path]()
    for match in found:
        if match.is_dir():
            below.update(_files_below(match))
        elif _is_text(match) and not _holds_json(match):
            texts.add(match)
        elif match == path or not _is_companion(match.name):
            shards.add(match)
    if reading.tokenizer is not None:
        return _token_files(shards | texts, below, reading)
    doubtful, described, unread = set[Path](), set[Path](), set[Path]()
    for file in below - shards - texts:
        name = file.name
        if (known := format_named(name)) is None:
            unread.add(file)
        elif known is shard_formats()["text_files"]:
            (described if _is_description(name) else texts).add(file)
        elif not _is_companion(name):
            (shards if known.belongs(file, reading) else doubtful).add(file)
    if not shards and not texts and doubtful:
        # None has the text's field. Beside records in JSON, a table is more likely one of pairs.
        shards = {file for file in doubtful if _holds_records(file)} or doubtful
        doubtful = doubtful - shards
    elif not shards and texts:
        texts, described = texts | described, set()
    return Listing(sorted(shards), sorted(texts, key=str), sorted(unread | doubtful | described))


def _token_files(named: set[Path], below: set[Path], reading: Reading) -> Listing:
    """List the shards of a corpus of token ids.

    An index, a later piece and the tokenizer's own files are no shards, and not unread.
    """
    shards, unread = set[Path](), set[Path]()
    reading = reading.model_copy(update={"text_field": TOKEN_FIELD})
    for file in named | below:
        if _is_companion(file.name) or (main := main_file(file)) is None:
            continue
        known = format_named(main.name)
        is_shard = known not in (None, shard_formats()["text_files"], shard_formats()["separated"])
        is_read = file in named or (is_shard and known and known.belongs(main, reading))
        (shards if is_read else unread).add(main)
    return Listing(sorted(shards), [], sorted(unread))


def unread_warning(corpus: str, unread: list[Path]) -> str:
    """Say which files in a corpus's folders are passed over, and how to have them read."""
    common = Path(os.path.commonpath([file.parent for file in unread]))
    names = ", ".join(str(file.relative_to(common)) for file in unread[:_MOST_NAMED])
    more = f" and {len(unread) - _MOST_NAMED:,} more" if len(unread) > _MOST_NAMED else ""
    count = "1 file is" if len(unread) == 1 else f"{len(unread):,} files are"
    return (
        f"{count} not read in the folders of `{corpus}`: {names}{more}. "
        "Any text there is missing from the counts. "
        "To have such a file read, name it in `files`, in a form that docs/corpora.md lists."
    )


def _is_companion(name: str) -> bool:
    return any(name in known.companions for known in shard_formats().values())


def _is_description(name: str) -> bool:
    """Whether this is a text file that tells of the data beside it."""
    is_so_called = name.lower().partition(".")[0] in _DESCRIPTIONS
    return is_so_called and format_named(name) is shard_formats()["text_files"]


def _is_text(path: Path) -> bool:
    return format_named(path.name) is shard_formats()["text_files"]


def _holds_records(path: Path) -> bool:
    return _holds_json(path) or _holds_json(path, "json_array")


def _holds_json(path: Path, layout: str = "json_lines") -> bool:
    try:
        return re.match(shard_formats()[layout].signature, content_head(path)) is not None
    except InputError:
        return False  # The check of the config names a file that cannot be opened.


def _files_below(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _files_below(folder / entry.name)
            else:
                yield folder / entry.name
