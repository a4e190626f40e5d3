"""Copy one shard in its own format, with labels replaced and repeated documents left out."""

import logging
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from leaklens.base import InputError
from leaklens.base.storage import replacing
from leaklens.corpus import Batch, Edited, Edits, Reading, Shard, turns_of
from leaklens.counting import NAME
from leaklens.remedies.scrubbing.people import OwnRecords
from leaklens.remedies.scrubbing.proof import Proof, Sought
from leaklens.remedies.scrubbing.record import RecordStrings
from leaklens.remedies.scrubbing.text import Label, Scrubber
from leaklens.remedies.scrubbing.witness import Remaining, Witness

log = logging.getLogger(__name__)


@dataclass
class _Changes:
    changed_documents: int = 0
    replacements: int = 0
    dropped_documents: int = 0


class _Found(NamedTuple):
    """What the search has made of one batch."""

    changed: list[tuple[int, list[str]]]
    """Each line with its new strings."""
    replacements: list[int]
    dropped: list[int]
    remaining: list[Remaining]


def scrub_shard(
    source: Path,
    target: Path,
    reading: Reading,
    scrubber: Scrubber,
    drop: Container[int] = (),
    *,
    drop_documents: bool = False,
    own_records: OwnRecords | None = None,
    remaining: list[Remaining] | None = None,
    resumes: bool = False,
) -> dict[str, Any]:
    """Write the copy, without the lines in `drop`. Give the source's notes and what changed.

    With `drop_documents`, a record that holds anything to replace, in any field, is left out whole.
    An erasure leaves no copy that fails its proof. It adds to `remaining` what else its people's records
    hold, and a scrub of everybody adds what a second witness finds.
    """
    # Whoever trains on the copy may read all of it, so no subset is spared.
    shard = Shard(source, reading.model_copy(update={"subsets": None}))
    edits = Edits(target if resumes else None)
    editor = _Editor(scrubber, own_records or OwnRecords(), drop, drop_documents, edits)
    with edits, replacing(target, private=True) as partial:
        shard.write_copy(partial, editor.edited)
        if scrubber.names:
            refuse_what_is_left(proof_of(scrubber).left_in_file(partial, reading.encoding), source)
    if shard.notes["skipped_lines"] and not scrubber.is_idle:
        log.warning(f"{source}: its bad lines were scrubbed as plain text, and may hold objects.")
    if remaining is not None:
        remaining += [*editor.remaining, *editor.witness.remaining()]
    return shard.notes | asdict(editor.changes)


def scrubbed_text(scrubber: Scrubber, text: str) -> str:
    """Scrub a text that is in no record. If it is JSON, it stays that."""
    if scrubber.is_idle:
        return text
    strings = RecordStrings({"": text}, Reading())
    parts, _ = scrubber.scrub_parts(strings.parts, strings.read)
    return str(strings.replaced(parts).get("", text))


def proof_of(scrubber: Scrubber) -> Proof:
    """The search for all that a scrubber must have erased."""
    return Proof(
        Sought("name" if kind.key == NAME else kind.name, text)
        for kind, text in scrubber.must_be_gone
    )


def refuse_what_is_left(left: Iterable[Sought], place: object) -> None:
    """Raise an error if the proof found any label in the copy of `place`."""
    if left := sorted(left):
        sorts = ", ".join(sorted({one.sort for one in left}))
        raise InputError(
            f"The erasure does not hold: a second search finds {len(left):,} of its labels ({sorts}) "
            f"in the copy of {place}, so there is no copy. They may stand in a column's name, in "
            "binary data or inside a longer word. Take them out of the source, or add that word to "
            "`people`.",
            unlogged=f"They are: {', '.join(one.label for one in left[:10])}.",
        )


class _Editor:
    def __init__(
        self,
        scrubber: Scrubber,
        own_records: OwnRecords,
        drop: Container[int],
        drops_all: bool,
        edits: Edits,
    ) -> None:
        self._scrubber, self._own_records = scrubber, own_records
        self._drop, self._drops_all, self._edits = drop, drops_all, edits
        self.changes, self.remaining = _Changes(), list[Remaining]()
        self.witness = Witness(
            lambda text: bool(scrubber.surrogates and scrubber.surrogates.was_given(text))
        )

    def edited(self, batch: Batch) -> Edited:
        scrubber, surrogates = self._scrubber, self._scrubber.surrogates
        if (noted := self._edits.earlier(batch)) is None:
            given = len(surrogates.given) if surrogates else 0
            found = self._examined(batch)
            new = list(islice(surrogates.given.items(), given, None)) if surrogates else []
            self._edits.note(batch, [found, scrubber.left_as_substring, scrubber.removed, new])
        else:
            stored, scrubber.left_as_substring, removed, new = noted
            found, scrubber.removed = _Found(*stored), Counter(removed)
            if surrogates:
                surrogates.remember((tuple(label), surrogate) for label, surrogate in new)
        changed, dropped, values = dict(found.changed), set(found.dropped), {}
        for line in batch.lines if scrubber.everybody and not self._drops_all else changed:
            if line not in dropped:
                strings = _strings_of(batch, line)
                parts = changed.get(line, strings.parts)
                if scrubber.everybody:
                    self.witness.read(line, "\n".join(parts[: strings.read]))
                if line in changed and (replaced := strings.replaced(parts)):
                    values[line] = replaced
        self.remaining += (Remaining(*one) for one in found.remaining)
        self.changes.replacements += sum(found.replacements)
        self.changes.changed_documents += len(values)
        self.changes.dropped_documents += len(found.dropped)
        return Edited(batch, values, dropped, lambda text: scrubbed_text(scrubber, text))

    def _examined(self, batch: Batch) -> _Found:
        documents, found = {document.line for document in batch.documents()}, _Found([], [], [], [])
        found.dropped.extend(line for line in documents if line in self._drop)
        dropped = set(found.dropped)
        lines = [] if self._scrubber.is_idle else [n for n in batch.lines if n not in dropped]
        records = [_strings_of(batch, line) for line in lines]
        for place in (
            self._scrubber.screened([strings.parts for strings in records]) if lines else ()
        ):
            line, strings = lines[place], records[place]
            if not self._drops_all:
                self._scrub(batch, line, strings, line in documents, found)
            elif self._scrubber.would_change_parts(strings.parts, strings.read):
                found.dropped.append(line)
        return found

    def _scrub(
        self, batch: Batch, line: int, strings: RecordStrings, is_document: bool, found: _Found
    ) -> None:
        scrubber, is_theirs = self._scrubber, False

        def belongings(people: list[str]) -> list[Label]:
            nonlocal is_theirs
            is_theirs = True
            turns = turns_of(batch.record(line), batch.reading) if is_document else []
            return self._own_records.belongings(turns, people)

        parts, replacements = scrubber.scrub_parts(strings.parts, strings.read, belongings)
        if not replacements:
            return
        if is_document and "input_ids" in batch.whole_record(line):
            raise InputError(
                f"{batch.path}, {batch.unit} {line} has `input_ids`, which would still spell what is "
                "taken out of its text. Delete that field, or set `drop_documents: true`."
            )
        found.changed.append((line, parts))
        found.replacements.append(replacements)
        for kind, label in self._own_records.items(parts) if is_theirs else ():
            if not (scrubber.surrogates and scrubber.surrogates.was_given(label)):
                found.remaining.append(Remaining(line, kind.name, label))


def _strings_of(batch: Batch, line: int) -> RecordStrings:
    try:
        return RecordStrings(batch.stored(line), batch.reading)
    except RecursionError:
        raise InputError(
            f"{batch.path}, {batch.unit} {line} is nested too deeply. Mend it."
        ) from None
