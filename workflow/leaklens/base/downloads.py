"""Fetch one file: resumable, checked, and under its final name only when it is whole."""

import logging
import os
import re
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
import urllib3

from leaklens.base.errors import InputError
from leaklens.base.progress import Progress
from leaklens.base.settings import content_key
from leaklens.base.storage.files import replacing, sha256_of, write_text

log = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 1.0
TIMEOUT_SECONDS = (20, 120)
LONGEST_PAUSE_SECONDS = 900
CHUNK_BYTES = 2**16
REMEDY = (
    "Under `downloads:` in the config, give another address as `url`, or the path of a copy that "
    "you fetched some other way."
)
_WORTH_RETRYING = frozenset({408, 429, 500, 502, 503, 504})


class _Failed(Exception):
    def __init__(self, reason: str, *, retry: bool, pause: float | None = None) -> None:
        super().__init__(reason)
        self.retry, self.pause = retry, pause


def download(
    address: str, target: Path, *, sha256: str | None = None, private: bool = False
) -> dict[str, Any]:
    """Fetch a file to `target`, and return what the manifest says of it.

    `address` is http, https or a local path.
    """
    shown = public_address(address)
    try:
        if re.match(r"(?i)https?://", address):
            digest = _fetch(address, target, sha256, private)
        else:
            digest = _copy(address, target, sha256, private)
    except _Failed as failure:
        raise InputError(f"Could not fetch {shown}: {failure}. {REMEDY}") from None
    if sha256 is None:
        log.info(f"No sha256 is given for {shown}. This copy has {digest}.")
    size = target.stat().st_size
    return {"address": shown, "sha256": digest, "bytes": size, "verified": sha256 is not None}


def public_address(address: str) -> str:
    """An address without any password or signed query, fit for logs, which are shared."""
    if "://" not in address:
        return address
    return re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", address)[0])


def asked_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply's `Retry-After` asks for, as a number or as a date."""
    try:
        return urllib3.Retry().parse_retry_after(headers.get("Retry-After", ""))
    except urllib3.exceptions.InvalidHeader:
        return None


def _copy(address: str, target: Path, sha256: str | None, private: bool) -> str:
    if address.startswith("file://"):
        address = unquote(urlsplit(address).path)
    elif "://" in address:
        raise _Failed("only http, https and local paths are supported", retry=False)
    source = Path(address).expanduser()
    if not source.is_file():
        raise _Failed("there is no such file", retry=False)
    with replacing(target, private=private) as partial:
        try:
            shutil.copyfile(source, partial)
        except OSError as error:
            raise _Failed(str(error.strerror), retry=False) from None
        return _checked_digest(partial, sha256)


def _fetch(address: str, target: Path, sha256: str | None, private: bool) -> str:
    # Snakemake deletes a failed job's outputs, so what has arrived waits under another name.
    part = _Part(target, content_key(address, sha256), private)
    failures = 0
    while True:
        held = part.size
        try:
            resumed = _transfer(address, part, can_verify=sha256 is not None)
            try:
                _refuse_web_page(part.path, target)
                digest = _checked_digest(part.path, sha256)
            except _Failed:
                part.remove()
                if resumed:  # The old piece may be at fault.
                    raise _Failed("the resumed file was corrupt", retry=True) from None
                raise
            part.finish(target)
            return digest
        except _Failed as failure:
            # A transfer that keeps getting further is worth going on with.
            failures = 0 if part.size > max(held, part.most) else failures + 1
            part.most = max(part.most, part.size)
            if not failure.retry or failures >= ATTEMPTS:
                if not part.size:
                    part.remove()
                raise
            pause = max(FIRST_PAUSE_SECONDS * 2**failures, failure.pause or 0)
            log.info(f"{failure}; trying again in {pause:.0f} s with {part.size:,} bytes in hand")
            time.sleep(pause)


class _Part:
    """What has arrived of one address, and the server's name for that version of the file."""

    def __init__(self, target: Path, key: str, private: bool) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path = target.with_name(f".{target.name}.{key}.part")
        self._version = self.path.with_suffix(".version")
        self._mode = 0o600 if private else 0o666
        self.most = 0

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def version(self) -> str:
        return self._version.read_text(encoding="utf-8") if self._version.exists() else ""

    def start(self, version: str) -> None:
        self.remove()
        self.path.touch(mode=self._mode)
        write_text(self._version, version)

    def finish(self, target: Path) -> None:
        with self.path.open("rb") as file:
            os.fsync(file.fileno())
        self.path.replace(target)
        self.remove()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self._version.unlink(missing_ok=True)


def _transfer(address: str, part: _Part, can_verify: bool) -> bool:
    """Complete the part. Returns whether bytes from before were kept."""
    headers = {"Accept-Encoding": "identity"}
    # With neither a version nor a sum, pieces of two different files could be joined unseen.
    if part.size and (part.version or can_verify):
        headers["Range"] = f"bytes={part.size}-"
        if part.version:
            headers["If-Range"] = part.version
    try:
        with requests.get(address, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            total = _expected_size(reply, part)
            progress = Progress(total or 0, "bytes", part.size)
            resumed = part.size > 0
            with part.path.open("ab") as file:
                # Undecoded: some servers call a .tar.gz "Content-Encoding: gzip".
                while piece := reply.raw.read1(CHUNK_BYTES, decode_content=False):
                    file.write(piece)
                    progress.advance(len(piece) if total else 0)
    except requests.exceptions.SSLError:
        raise _Failed("the server's certificate was not accepted", retry=False) from None
    except (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError):
        raise _Failed("the server cannot be reached, or broke off", retry=True) from None
    except requests.RequestException as error:  # Its message would hold the whole address.
        raise _Failed(f"the request failed ({type(error).__name__})", retry=False) from None
    if total is not None and part.size != total:
        raise _Failed(f"{part.size:,} of {total:,} bytes arrived", retry=True)
    return resumed


def _expected_size(reply: requests.Response, part: _Part) -> int | None:
    """Make the part ready for the reply's body, and give the whole file's size if it is known."""
    status = reply.status_code
    if status == 200:
        tag = reply.headers.get("ETag", "W/")
        part.start(reply.headers.get("Last-Modified", "") if tag.startswith("W/") else tag)
        length = reply.headers.get("Content-Length", "")
        return int(length) if length.isdecimal() else None
    if status not in (206, 416):
        reason, pause = f"the server answered {status}", asked_pause(reply.headers)
        if pause is not None and pause > LONGEST_PAUSE_SECONDS:
            raise _Failed(f"{reason}, and asks to wait {pause / 60:,.0f} minutes", retry=False)
        raise _Failed(reason, retry=status in _WORTH_RETRYING, pause=pause)
    span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", reply.headers.get("Content-Range", ""))
    if status == 416 or span is None or int(span[1]) != part.size or not part.size:
        part.remove()
        raise _Failed("the server did not go on where the last attempt ended", retry=True)
    return int(span[2])


def _refuse_web_page(path: Path, target: Path) -> None:
    with path.open("rb") as file:
        head = file.read(256)
    if not head:
        raise _Failed("the server sent an empty file", retry=False)
    is_page = head.lstrip().lower().startswith((b"<!doctype html", b"<html"))
    if is_page and target.suffix not in (".html", ".htm"):
        raise _Failed("the server sent a web page, perhaps to ask for a login", retry=False)


def _checked_digest(path: Path, expected: str | None) -> str:
    digest = sha256_of(path)
    if expected is not None and digest != expected.lower():
        raise _Failed(f"its sha256 is {digest}, and should be {expected}", retry=False)
    return digest
