"""The user's files that a config names: finding them, and saying which are missing."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from leaklens.base import DOWNLOAD_PREFIX, suggest, unknown_names
from leaklens.config.model_folders import ADAPTER_CONFIG, gguf_remedy, is_adapter
from leaklens.config.recitation import TEMPLATE_SUFFIXES
from leaklens.config.study import Config
from leaklens.config.tasks import DISCOVER, PLANTED
from leaklens.corpus import Listing, Reading, Shard, list_files, shard_formats, unread_warning

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def local_path(text: str) -> Path:
    """A path from the config, with `~` expanded."""
    return Path(text).expanduser()


def shard_paths(entry: str, reading: Reading | None = None) -> list[Path]:
    """The files that one entry of a corpus's `files` stands for."""
    listed = list_files(local_path(entry), reading or Reading())
    return [*listed.shards, *listed.texts]


def corpus_files(config: Config, corpus: str) -> Listing:
    """List the files of a corpus.

    Downloads are left out. What one entry passes over, another may name.
    """
    entries = [e for e in config.corpora[corpus].files or [] if not e.startswith(DOWNLOAD_PREFIX)]
    lists = [list_files(local_path(entry), config.reading(corpus)) for entry in entries]
    shards = [path for listed in lists for path in listed.shards]
    texts = [path for listed in lists for path in listed.texts]
    unread = {path.absolute() for listed in lists for path in listed.unread}
    if unread:
        unread -= {path.absolute() for path in (*shards, *texts)}
    return Listing(shards, texts, sorted(unread))


def holds_conversations(config: Config, corpus: str) -> bool:
    """Whether a corpus holds conversations, by its fields' names or its first records.

    A download counts by the names alone, or a study would change once it is fetched.
    """
    reading = config.reading(corpus)
    if reading.holds_conversations:
        return True
    return any(
        Shard(path, reading).holds_conversations
        for path in corpus_files(config, config.lineage(corpus)[-1]).shards[:1]
        if os.access(path, os.R_OK)
    )


def unread_files(config: Config) -> Iterator[str]:
    """A warning for each corpus whose folders hold files that are passed over."""
    for name in config.corpora:
        if unread := corpus_files(config, name).unread:
            yield unread_warning(name, unread)


def is_folder_model(path: str) -> bool:
    """Whether a model's `path` is a folder on this host."""
    return local_path(path).is_dir()


def is_folder_or_hub_name(path: str) -> bool:
    """Whether a model's `path` is a folder, or has the form of a name on the hub."""
    return is_folder_model(path) or _HUB_NAME.fullmatch(path) is not None


def missing_files(config: Config) -> Iterator[str]:
    """Yield a problem for each file or folder that a config names and that cannot be used."""
    for name, download in config.downloads.items():
        if not download.is_remote:
            for file in download.files:
                yield from _missing(config, f"downloads.{name}.url", str(Path(download.url, file)))
    for name, corpus in config.corpora.items():
        for entry in corpus.files or []:
            yield from _missing_shards(config, name, entry)
        if corpus.mail is not None:
            yield from _missing(config, f"corpora.{name}.mail", corpus.mail)
    for name, task in config.real_tasks().items():
        if task.pairs not in (DISCOVER, PLANTED) and not config.is_inventoried(name):
            yield from _missing(config, f"tasks.{name}.pairs", task.pairs)
    for name, model in config.models.items():
        if model.path is not None and model.endpoint is None:
            yield from _missing_model(config, f"models.{name}", model.path, model.revision)
        for key, place in (("base", model.base), ("tokenizer", model.tokenizer)):
            if place is not None and not _HUB_NAME.fullmatch(place):
                yield from _missing(config, f"models.{name}.{key}", place)
        if model.layout is not None and model.layout.endswith(TEMPLATE_SUFFIXES):
            yield from _missing(config, f"models.{name}.layout", model.layout)
    if config.memorization is not None and config.memorization.sequences is not None:
        yield from _missing(config, "memorization.sequences", config.memorization.sequences)
    if config.site is not None:
        yield from _missing(config, "site", config.site)


def _missing(config: Config, key: str, text: str) -> Iterator[str]:
    if text.startswith(DOWNLOAD_PREFIX):
        name = text.removeprefix(DOWNLOAD_PREFIX)
        yield from unknown_names(key, [name], config.downloads, "download")
    elif "://" in text:
        yield f"{key}: declare an address under `downloads`, and write `download:<name>` here."
    elif not (path := local_path(text)).exists():
        yield f"{key}: {text} does not exist. {_where_to_look(path)}"


def _where_to_look(path: Path) -> str:
    if path.parent.is_dir():
        advice = suggest(path.name, (sibling.name for sibling in path.parent.iterdir()))
        if advice.endswith("?"):
            return advice
    return "Check the path." if path.is_absolute() else f"Relative paths start at {Path.cwd()}."


def _missing_shards(config: Config, corpus: str, entry: str) -> Iterator[str]:
    key = f"corpora.{corpus}.files"
    if entry.startswith(DOWNLOAD_PREFIX) or "://" in entry:
        yield from _missing(config, key, entry)
    elif paths := shard_paths(entry, config.reading(corpus)):
        for path in paths:
            if os.access(path, os.R_OK):
                continue
            if path.exists():
                yield f"{key}: you may not read {path}. Ask its owner for access."
            else:
                yield f"{key}: {path} is a link to nothing. Mend it or remove it."
    elif local_path(entry).is_dir():
        suffixes = sorted(suffix for known in shard_formats().values() for suffix in known.suffixes)
        yield f"{key}: {entry} holds no {', '.join(suffixes)} file. Name the files by a glob."
    elif glob.has_magic(entry):
        yield f"{key}: {entry} matches no file. {_where_to_look(local_path(entry))}"
    else:
        yield from _missing(config, key, entry)


def _missing_model(config: Config, key: str, text: str, revision: str | None) -> Iterator[str]:
    path = local_path(text)
    holds_gguf = any(path.glob("*.gguf")) and not (path / "config.json").is_file()
    if holds_gguf or (path.is_file() and path.suffix.lower() == ".gguf"):
        yield f"{key}.path: {gguf_remedy(text)}"
    elif path.is_file():
        yield f"{key}.path: {text} is a file. Give the folder that holds it and config.json."
    elif path.is_dir():
        if not (path / "config.json").is_file() and not is_adapter(path):
            marks = ("*/config.json", f"*/{ADAPTER_CONFIG}")
            inner = sorted(found.parent for mark in marks for found in path.glob(mark))
            advice = f"Did you mean {inner[-1]}?" if inner else "Save it with `save_pretrained`."
            yield f"{key}.path: {text} holds no config.json, so it is no model. {advice}"
        if revision is not None:
            yield f"{key}.revision: {text} is a folder, which has no revisions. Remove the key."
    elif not _HUB_NAME.fullmatch(text):
        yield from _missing(config, f"{key}.path", text)
