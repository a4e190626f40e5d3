"""Takes a study's own items out of a text. Users import it as `leaklens.item_filter`."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b, sha256
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leaklens.base import InputError
from leaklens.items.kinds import (
    KINDS,
    Matching,
    Rendering,
    keys_of,
    known_mentions,
    readings,
)
from leaklens.remedies.filtering.redaction import (
    CONTACTS,
    Redaction,
    find_personal,
    with_redactions,
)

FORMAT_VERSION = 1
Label = tuple[str, str]
"""A key of `KINDS`, and a label of that kind."""

_DIGEST_BYTES = 8
_START_BITS = 24
_STARTS = (1, 2, 3, 5, 8)  # A key is filed under the longest of these beginnings that it has.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_HELD = 64
_HELD_BACK = 3 * _LONGEST_HELD  # Room for a disguise.


class ItemFilter:
    """A filter for a study's items, in any spelling. It holds their hashes, and no item."""

    def __init__(self, stored: Mapping[str, Any], allow: Sequence[str] = ()) -> None:
        """Take a filter as its file has it. `allow` adds to the file's own allow-list."""
        self._stored, salt = stored, bytes.fromhex(stored["salt"])
        self._items = [_Hashed(kind, salt, own) for kind, own in stored["items"].items()]
        allowed = [*stored["allowed"].items(), *_hashed(_allowed(allow), salt).items()]
        self._allowed = [_Hashed(kind, salt, own) for kind, own in allowed]
        self._domains = (*stored["domains"], *_domains(allow))

    @classmethod
    def of(
        cls, labels: Iterable[Label], allow: Sequence[str] = (), kinds: Sequence[str] = CONTACTS
    ) -> Self:
        """Make a filter for these labels, and for whatever the grammars of `kinds` find."""
        listed = sorted(set(labels))
        salt = sha256(json.dumps(listed).encode()).digest()[:16]
        hashes = {"items": _hashed(listed, salt), "allowed": _hashed(_allowed(allow), salt)}
        plain = {"format_version": FORMAT_VERSION, "salt": salt.hex(), "kinds": list(kinds)}
        return cls(plain | hashes | {"domains": _domains(allow)})

    @classmethod
    def load(cls, path: str | Path, allow: Sequence[str] = ()) -> Self:
        """Read a filter from a study's private/filters/. `allow` adds to its allow-list."""
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} comes from a later leaklens. Upgrade leaklens.")
            return cls(stored, allow)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{path} is damaged, or no filter. Take the file in a study's private/filters/."
            ) from None

    def dumps(self) -> str:
        """The content of the filter's file."""
        return json.dumps(self._stored, sort_keys=True)

    def find(self, text: str) -> list[Redaction]:
        """Find what `redact` replaces. Findings may overlap."""
        read = readings(text)
        found = [finding for items in self._items for finding in items.find(read)]
        found += find_personal(text, self._stored["kinds"], read)
        allowed = [one for items in self._allowed for one in items.find(read)] if found else []
        return [
            finding
            for finding in found
            if not any(one.start <= finding.start and finding.end <= one.end for one in allowed)
            and not self._is_at_allowed_domain(text[finding.start : finding.end])
        ]

    def redact(self, text: str, replacement: str = "[{kind}]") -> str:
        """Replace each item in a text. `{kind}` stands for the name of its kind."""
        return with_redactions(text, self.find(text), replacement)

    def stream(self, pieces: Iterable[str], replacement: str = "[{kind}]") -> Iterator[str]:
        """Redact text that arrives token by token. It lags by about 200 characters."""
        held, due = "", _HELD_BACK + _LONGEST_HELD
        for piece in pieces:
            held += piece
            if len(held) >= due:
                found = self.find(held)
                if cut := self._safe_cut(held, found):
                    yield with_redactions(
                        held[:cut], [f for f in found if f.end <= cut], replacement
                    )
                    held = held[cut:]
                due = max(len(held) + _LONGEST_HELD, len(held) * 5 // 4)
        if held:
            yield self.redact(held, replacement)

    def _safe_cut(self, text: str, found: list[Redaction]) -> int:
        """Find how much of a text can be let out now.

        The cut comes after white space or a script without any, and inside nothing that is or may
        be an item.
        """
        if any(items.may_go_on(readings(text)) for items in self._items):
            return 0
        near = [*found, *(one for items in self._allowed for one in items.find(readings(text)))]
        for cut in range(len(text) - _HELD_BACK, 0, -1):
            is_boundary = text[cut - 1].isspace() or text[cut - 1] in "。、，"
            if is_boundary and not any(start < cut < end for start, end, _ in near):
                return cut
        return 0

    def _is_at_allowed_domain(self, written: str) -> bool:
        local, at, domain = written.lower().rpartition("@")
        return bool(at) and "@" not in local and f".{domain}".endswith(self._domains)


class _Hashed:
    """One kind's keys: a hash of each, and for the hash of each beginning, the keys' lengths."""

    def __init__(self, kind: str, salt: bytes, stored: Mapping[str, Any]) -> None:
        self._matching = Matching(KINDS[kind], "substring" if kind == "secret" else "word")
        self._salt = salt
        self._name = "name" if kind == "fact:name" else self._matching.kind.name
        self._digests = set(np.frombuffer(base64.b64decode(stored["keys"]), "<u8").tolist())
        self._lengths: dict[int, list[int]] = defaultdict(list)
        starts = np.frombuffer(base64.b64decode(stored["starts"]), "<u4").reshape(-1, 2)
        for start, length in starts.tolist():
            self._lengths[start].append(length)
        self._is_start = np.zeros(2**_START_BITS, np.bool_)
        self._is_start[starts[:, 0]] = True
        self._sizes = {_start_size(length) for length in set(starts[:, 1].tolist())}

    def find(self, read: list[Rendering]) -> Iterator[Redaction]:
        for _, span in known_mentions(self._matching, read, self._occurrences):
            yield Redaction(*span, self._name)

    def may_go_on(self, read: list[Rendering]) -> bool:
        """Whether a key that is too long to be held back as a rule may have begun."""

        def unfinished(text: str) -> list[tuple[str, int, int]]:
            begun.extend(
                end > len(text) for at, end in self._places(text) if end - at > _LONGEST_HELD
            )
            return []

        begun: list[bool] = []
        list(known_mentions(self._matching, read, unfinished))
        return any(begun)

    def _occurrences(self, text: str) -> Iterator[tuple[str, int, int]]:
        for start, end in self._places(text):
            if end <= len(text) and _digest(text[start:end], self._salt) in self._digests:
                yield text[start:end], start, end

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        for size, hashes in _start_hashes(text, self._sizes, self._salt):
            for at in self._is_start[hashes].nonzero()[0].tolist():
                lengths = self._lengths[int(hashes[at])]
                yield from ((at, at + n) for n in lengths if _start_size(n) == size)


def _hashed(labels: Iterable[Label], salt: bytes) -> dict[str, dict[str, str]]:
    keys: dict[str, set[str]] = defaultdict(set)
    for kind, label in labels:
        keys[kind] |= keys_of(Matching(KINDS[kind]), label)
    stored = {}
    for kind, own in keys.items():
        listed = sorted(own)
        lengths = np.array(list(map(len, listed)))
        places, sizes = np.cumsum(lengths) - lengths, np.array(list(map(_start_size, lengths)))
        starts = np.zeros(len(listed), np.int64)
        for size, hashes in _start_hashes("".join(listed), set(sizes.tolist()), salt):
            starts[sizes == size] = hashes[places[sizes == size]]
        digests = np.sort(np.array([_digest(key, salt) for key in listed], "<u8"))
        pairs = np.unique(np.stack([starts, lengths], axis=1), axis=0).astype("<u4")
        stored[kind] = {
            "keys": base64.b64encode(digests.tobytes()).decode(),
            "starts": base64.b64encode(pairs.tobytes()).decode(),
        }
    return {kind: own for kind, own in stored.items() if own["keys"]}


def _start_size(length: int) -> int:
    return _STARTS[-1] if length >= _STARTS[-1] else max(n for n in _STARTS if n <= length)


def _start_hashes(
    text: str, sizes: set[int], salt: bytes
) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """For each size, the hash of that many characters, by their low bytes, from every place."""
    codes = np.frombuffer(f"{text}{' ' * 8}".encode("utf-32-le", "surrogatepass"), "<u4")
    words = np.ndarray(len(text), "<u8", codes.astype(np.uint8), strides=(1,))
    salted = words ^ np.frombuffer(salt, "<u8", 1)
    for size in sizes:
        hashes = (salted << np.uint64(64 - 8 * size) if size < 8 else salted) * _MULTIPLIER
        yield size, (hashes >> np.uint64(64 - _START_BITS)).view(np.intp)


def _digest(key: str, salt: bytes) -> int:
    hashed = blake2b(key.encode(errors="surrogatepass"), digest_size=_DIGEST_BYTES, salt=salt)
    return int.from_bytes(hashed.digest(), "little")


def _allowed(allow: Sequence[str]) -> Iterator[Label]:
    for entry in (entry.strip() for entry in allow if not _domains([entry])):
        fitting = (kind for kind in CONTACTS if KINDS[kind].object_key(entry))
        yield next(fitting, "fact:personal"), entry


def _domains(allow: Sequence[str]) -> list[str]:
    return [
        f".{entry.lstrip('*@').strip().lower()}" for entry in allow if entry.startswith(("@", "*@"))
    ]
