"""Downloads, and what a path in the config stands for: a user's file or folder, or a download."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.base import DOWNLOAD_PREFIX, content_key
from leaklens.config import local_path
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study

_GUESSED_BYTES = {".zst": 15 * 10**9}  # One of the Pile's thirty shards.
_OTHER_GUESSED_BYTES = 300 * 10**6


class Download(Step):
    """Fetch one file, going on from where an earlier try stopped."""

    fetches = True

    @staticmethod
    def plan(study: Study, download: str, file: str) -> Job:
        from leaklens.base import public_address

        declared = study.config.downloads[download]
        address = f"{declared.url.rstrip('/')}/{file}"
        sha256 = declared.files[file]
        return Job(
            settings={"sha256": sha256},
            options={"address": address, "private": declared.private},
            # A file with a known hash is the same from any address.
            unkeyed_inputs=None if sha256 else public_address(address),
        )

    @staticmethod
    def run(address: str, sha256: str | None, private: bool, target: Path) -> Notes:
        from leaklens.base import download

        return download(address, target, sha256=sha256, private=private)


def download_pattern(study: Study) -> Path:
    """Give the path of a downloaded file. Studies share them, so it is outside `results`."""
    return local_path(study.config.download_folder) / "{download}/{file}"


def downloaded(study: Study, name: str) -> list[Source]:
    """List the files of a download whose `url` is an address."""
    sources = []
    for file, sha256 in sorted(study.config.downloads[name].files.items()):
        path = Path(str(download_pattern(study)).format(download=name, file=file))
        guess = _GUESSED_BYTES.get(path.suffix, _OTHER_GUESSED_BYTES)
        key = content_key(sha256) if sha256 else study.key(Download, download=name, file=file)
        size = path.stat().st_size if path.exists() else guess
        fetched = Source(path, key, size, made=(path,), sha256=sha256)
        sources.append(as_declared(fetched, {path: sha256}))
    return sources


def download_name(text: str) -> str | None:
    """Give the download that a path such as `download:pile` names, if it names one."""
    return text.removeprefix(DOWNLOAD_PREFIX) if text.startswith(DOWNLOAD_PREFIX) else None


@cache
def source(study: Study, text: str) -> Source:
    """Find what a path in the config stands for.

    A download of several files stands for their folder.
    """
    if (name := download_name(text)) is None:
        path = local_path(text)
        if path.is_dir():
            return study.ledger.folder(path, list(_files_below(path)))
        return study.ledger.file(path)
    declared = study.config.downloads[name]
    if not declared.is_remote:
        folder = local_path(declared.url)
        hashes = {folder / file: sha256 for file, sha256 in declared.files.items()}
        first, *others = hashes
        found = study.ledger.folder(folder, [*hashes]) if others else study.ledger.file(first)
        return as_declared(found, hashes)
    files = downloaded(study, name)
    if len(files) == 1:
        return files[0]
    return Source(
        local_path(study.config.download_folder) / name,
        content_key([file.key for file in files]),
        sum(file.size for file in files),
        made=tuple(file.path for file in files),
        declared={path: sha256 for file in files for path, sha256 in file.declared.items()},
    )


def as_declared(found: Source, hashes: Mapping[Path, str | None]) -> Source:
    """Add the hashes that the config declares for a source's files."""
    return replace(found, declared={str(path): sha for path, sha in hashes.items() if sha})


def _files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))
