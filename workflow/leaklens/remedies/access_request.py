"""One person's own records, with everybody else in them masked."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from leaklens.base.text import without_surrogates
from leaklens.corpus import WRITTEN, Reading, Shard, Turn
from leaklens.counting import Recognizer
from leaklens.items.inventory import Rules, kind_key, owners_of
from leaklens.items.kinds import KINDS, Span, with_replacements
from leaklens.items.people import full_names
from leaklens.remedies.filtering.redaction import find_personal
from leaklens.remedies.scrubbing.people import OwnRecords, pairs_of_people
from leaklens.remedies.scrubbing.record import RecordStrings

WITHHELD = "[withheld]"
_NAME_PART = re.compile(r"[^\W\d_]{3,}")


class OwnRecord(NamedTuple):
    """A record that mentions the person, with its fields as they may be shown to them."""

    line: int
    mentions: int
    fields: Any


class Requester:
    """A person who asks what the corpus holds of them."""

    def __init__(
        self,
        name: str,
        people: pl.DataFrame,
        patterns: Sequence[str] = (),
        region: str | None = None,
    ) -> None:
        """Take their name, and all `people` that the study knows, as `Recognizer` takes them."""
        alone = pl.DataFrame({"kind": "fact:personal", "subject": [name], "object": ""})
        listed = pl.concat([alone, people], how="diagonal_relaxed").with_row_index("row")
        own = pairs_of_people(listed, [name])
        self._names, self._region = [name, *own["subject"]], region
        self._all, self._own_rows = Recognizer(listed), set(own["row"])
        # A number that somebody else has too, as a household's is, does not tell whose a record is.
        others = listed.filter(~pl.col("row").is_in(own["row"].implode()), pl.col("subject") != "")
        shared = {_item(*row) for row in others["kind", "object"].iter_rows()}
        telling = [
            KINDS[kind].tells_owner and _item(kind, label) not in shared
            for kind, label in own["kind", "object"].iter_rows()
        ]
        objects = pl.col("object", "^object_aliases$")
        self._own = Recognizer(
            own.with_columns(pl.when(pl.Series(telling)).then(objects).name.keep())
        )
        self._rules, self._owners = Rules(patterns, region), OwnRecords(patterns, region)

    def records(
        self, shard: Path, reading: Reading, also: Sequence[int] = ()
    ) -> Iterator[OwnRecord]:
        """Yield their own records, by any field, and those on the lines in `also`."""
        for batch in Shard(shard, reading).batches(all_fields=True):
            stored = [batch.stored(line) for line in batch.lines]
            strings = [RecordStrings(fields, batch.reading) for fields in stored]
            texts = pl.Series(
                [without_surrogates("\n".join(s.parts)) for s in strings], dtype=pl.String
            )
            wanted = {line - batch.lines.start for line in also if line in batch.lines}
            theirs = {at for at in self._own.rows_in_each(texts) if self.is_theirs(texts[at])}
            for at in sorted(wanted | theirs):
                parts = self.masked_parts(strings[at].parts)
                fields = stored[at] | strings[at].replaced(parts)
                with suppress(KeyError, ValueError):
                    fields = json.loads(fields[WRITTEN].lstrip("\ufeff"))
                mentions = len({one.span.start for one in self._own.find(texts[at])})
                yield OwnRecord(batch.lines[at], mentions, fields)

    def is_theirs(self, record: str) -> bool:
        """Whether a text names them, or has an item of theirs. A phone may be a later owner's."""
        found = self._own.find(record)
        if not found or any(one.role == "subject" for one in found):
            return bool(found)
        items = self._rules.find(record)
        owned = zip(items, owners_of(items, record, [Turn("text", record)]), strict=True)
        anothers = [item for item, owner in owned if owner and "phone" in item.kind]
        spans = (one.span for one in found)
        return any(
            not any(it.start < end and start < it.end for it in anothers) for start, end in spans
        )

    def masked(self, text: str) -> str:
        """A text with everybody else's names and items withheld."""
        return self.masked_parts([text])[0]

    def masked_parts(self, parts: Sequence[str]) -> list[str]:
        """Mask the strings of one record.

        What may be anybody's is withheld, unless the text says that it is theirs.
        """
        whole = without_surrogates("\n".join(parts))
        found = self._all.find(whole)
        kept = [one.span for one in found if one.row in self._own_rows]
        belongings = self._owners.belongings([Turn("user", whole)], self._names)
        theirs = pl.DataFrame(
            [(label.kind.key, label.text) for label in belongings], ["kind", "object"], orient="row"
        )
        kept += [one.span for one in Recognizer(theirs, ["object"]).find(whole)]
        names = {whole[slice(*one.span)] for one in found if one.role == "subject"}
        names = {name for name in names | set(full_names(whole)) if not self._own.rows_in(name)}
        # Somebody who is named in full is then called by a part of that name.
        own_words = {word.casefold() for name in self._names for word in _NAME_PART.findall(name)}
        words = {
            w for name in names for w in _NAME_PART.findall(name) if w.casefold() not in own_words
        }
        called = "|".join(map(re.escape, sorted(names | words, key=len, reverse=True))) or "(?!)"
        spans = [
            *(one.span for one in found),
            *(Span(*one[:2]) for one in (*self._rules.find(whole), *find_personal(whole))),
            *(Span(*word.span()) for word in re.finditer(rf"\b(?:{called})\b", whole)),
        ]
        others = [s for s in spans if not any(k.start <= s.start and s.end <= k.end for k in kept)]
        masked, offset = [], 0
        for part in parts:
            inside = (s for s in others if s.start < offset + len(part) and s.end > offset)
            edits = ((max(start - offset, 0), end - offset, WITHHELD) for start, end in inside)
            masked.append(with_replacements(part, edits))
            offset += len(part) + 1
        return masked


def _item(kind: str, label: str) -> tuple[str, str]:
    return KINDS[kind].name, KINDS[kind].object_key(label) or label


def with_kind_keys(inventory: pl.DataFrame, region: str | None) -> pl.DataFrame:
    """An inventory's items as `Requester` takes them, each kind by its key in `KINDS`."""
    keys = {kind: kind_key(kind, region) for kind in inventory["kind"].unique()}
    return inventory.select(pl.col("kind").replace(keys), "subject", "object")
