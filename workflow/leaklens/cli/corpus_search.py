"""What `find`, `ask` and `person` share: the shards to search, and one line for a mention."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from leaklens.base import InputError, read_yaml, validate
from leaklens.config import load_config, local_path
from leaklens.corpus import RANGE_SUFFIX, Reading, list_files, listed_hashes, unread_warning
from leaklens.counting import Mention, Searcher, Wanted
from leaklens.pipeline import Study, shards

# Below this, plain Python has finished before the compiled search has loaded.
_SMALL_CORPUS_BYTES = 2 * 10**6
_MOST_THREADS = 16  # Decompression keeps no more than these busy.
_MARGIN = 60


class Place(NamedTuple):
    """One file to search, with its name for the user."""

    name: str
    path: Path
    reading: Reading


@contextmanager
def study_of(options: Namespace) -> Iterator[Study]:
    """Open the study that the options name, and work in its directory meanwhile."""
    file = options.configfile or options.directory / "config.yaml"
    if not file.is_file():
        raise InputError(f"there is no {file}. Give --configfile, or name the corpus with --in.")
    values = read_yaml(file)
    with chdir(options.directory):
        yield Study(load_config(values, str(file)))


def named_shards(entries: Sequence[str], options: Namespace) -> list[Place]:
    """List the files that the command line names, by path, folder or glob."""
    given = {"text_field": options.text_field or "text", "bad_lines": options.bad_lines}
    given["tokenizer"] = getattr(options, "tokenizer", None)
    reading = validate(Reading, given, "The options")
    files = [file for some in named_files(entries, reading) for file in some]
    return [Place(str(file), file, reading) for file in files]


def named_files(entries: Sequence[str], reading: Reading) -> tuple[list[Path], list[Path]]:
    """List the shards, and the files that are one document each. None comes twice."""
    shards: dict[Path, Path] = {}
    texts: dict[Path, Path] = {}
    for entry in entries:
        listed = list_files(local_path(entry), reading)
        if not (listed.shards or listed.texts):
            raise InputError(f"{entry} is no shard, and no folder or glob that holds one.")
        if listed.unread:
            print(f"Warning: {unread_warning(entry, listed.unread)}", file=sys.stderr)
        shards |= {file.resolve(): file for file in listed.shards}
        texts |= {file.resolve(): file for file in listed.texts}
    return list(shards.values()), list(texts.values())


def shards_of(study: Study, corpora: Sequence[str] | None = None) -> list[Place]:
    """List the files of these corpora, by default of all but the copies."""
    config, places = study.config, []
    for corpus in corpora or [name for name, spec in config.corpora.items() if not spec.source]:
        for shard in shards(study, corpus):
            if not shard.path.exists():
                raise InputError(
                    f"the corpus `{corpus}` is not made yet. Run `leaklens run counts`."
                )
            texts = listed_hashes(shard.path) if shard.path.suffix == ".list" else {}
            is_ours = shard.made or shard.path.suffix == RANGE_SUFFIX
            name = f"{corpus}/{shard.name}" if is_ours else str(shard.path)
            files = {str(file): file for file in texts} or {name: shard.path.absolute()}
            places += [Place(name, file, config.reading(corpus)) for name, file in files.items()]
    return places


def search(
    places: Sequence[Place],
    wanted: Sequence[Wanted],
    take: Callable[[Place, Mention], None],
    *,
    disguised: bool = False,
) -> int:
    """Call `take` with each mention, and return the number of documents read."""
    is_small = sum(place.path.stat().st_size for place in places) < _SMALL_CORPUS_BYTES
    threads = 1 if is_small else min(os.cpu_count() or 1, _MOST_THREADS)
    searcher = Searcher(wanted, "reference" if is_small else "fast", disguised=disguised)
    documents = 0
    for place in places:
        _, notes = searcher.sweep(place.path, place.reading, partial(take, place), threads=threads)
        documents += notes["documents"]
        if skipped := notes["skipped_lines"]:
            print(f"Warning: {skipped:,} lines of {place.name} were skipped.", file=sys.stderr)
    return documents


def line_for(place: Place, mention: Mention, end: int | None = None) -> str:
    """Show a mention on one line, with its file, its line number and the text round it."""
    text, stop = mention.document, end or mention.end
    first, last = max(mention.start - _MARGIN, 0), stop + _MARGIN
    passage = f"{'…' * (first > 0)}{text[first:last]}{'…' * (last < len(text))}"
    return printable(f"{place.name}:{mention.line}: {' '.join(passage.split())}")


def printable(text: str) -> str:
    """Replace control characters, so that no corpus or model sends commands to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text)
