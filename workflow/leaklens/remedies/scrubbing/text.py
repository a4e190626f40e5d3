"""Choose the pairs to scrub, and replace their labels in one record's strings."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from leaklens.base import InputError
from leaklens.base.text import Match, Spellings, without_surrogates
from leaklens.counting import NAME, Finder, Matcher, Recognizer
from leaklens.items import Surrogates
from leaklens.items.inventory import allowed_spans
from leaklens.items.kinds import KINDS, Kind, Matching, Span, person_key, plain, without_overlaps
from leaklens.items.pairs import aliases_of, names_of
from leaklens.items.people import PARTICLES, end_of_town, is_person, is_word, name_spans, parts_of

_MAX_ROUNDS = 20
_NOUNS = {NAME: "name", "fact:personal": "other text"}
_NAME_PART = re.compile(r"[^\W\d_]{2,}(?:['-][^\W\d_]+)*")
_NO_NAME_PARTS = {*PARTICLES, "dr", "mr", "mrs", "ms", "jr", "sr"}
_WORD_AFTER = re.compile(r" ([A-Z][^\W\d_]+)")
_WORD_BEFORE = re.compile(r"([A-Z][^\W\d_]+) \Z")


class Target(NamedTuple):
    """The chosen pairs of one task, and how that task finds a mention."""

    pairs: pl.DataFrame
    kind: Kind
    match: Match
    spellings: Spellings | None = None
    only_with_subject: bool = False


class Label(NamedTuple):
    """A text to replace, with its kind."""

    kind: Kind
    text: str


def for_erasure(targets: Sequence[Target], people: Sequence[str]) -> list[Target]:
    """Make the targets that erase people: their objects, and their names and aliases."""
    names = {(name, name) for name in people}
    for target in targets:
        names |= {(row[0], name) for row in names_of(target.pairs, "subject") for name in row}
    as_objects = pl.DataFrame(sorted(names), ["subject", "object"], orient="row")
    literal = KINDS["fact:personal"]
    return [
        # The object of a public fact, such as a birthplace, is theirs only beside their name.
        *(
            Target(pairs, kind if kind.personal else literal, match, "usual", not kind.personal)
            for pairs, kind, match, *_ in targets
        ),
        Target(as_objects, KINDS[NAME], "word", "usual"),
    ]


def recognizer_of(labels: Iterable[Label]) -> Recognizer:
    """A search for these labels, whose rows are their places in the list."""
    rows = [(kind.key, text) for kind, text in labels]
    return Recognizer(pl.DataFrame(rows, {"kind": str, "object": str}, orient="row"), ["object"])


def choose_pairs(
    pairs: pl.DataFrame,
    task: str,
    top: int | None = None,
    min_aes: float | None = None,
    pair_ids: Sequence[int] | None = None,
) -> pl.DataFrame:
    """Choose the pairs to scrub in the way that is given, by default all.

    `pairs` needs a column `aes` where the choice is by `top` or `min_aes`.
    """
    if top is not None:
        return pairs.sort(["aes", "pair_id"], descending=[True, False]).head(top).sort("pair_id")
    if min_aes is not None:
        return pairs.filter(pl.col("aes") >= min_aes)
    if pair_ids is not None:
        if missing := sorted(set(pair_ids) - set(pairs["pair_id"])):
            raise InputError(
                f"scrub.pair_ids.{task}: the task has no pair {missing[0]}. "
                f"Take the numbers from the column pair_id of counts/{task}.parquet."
            )
        return pairs.filter(pl.col("pair_id").is_in(pair_ids))
    return pairs


class Everybody(NamedTuple):
    """That a scrubber is to leave nobody in the text, and not only the labels of its lists."""

    allow: Sequence[str] = ()
    recited: Mapping[str, Sequence[str]] = {}
    """By the key of a person's name, phrases that go from the records that name them."""


class _Row(NamedTuple):
    label: Label
    subject: str
    needs_subject: bool


class Scrubber:
    """Finds the targets' labels in a record's strings, and replaces them."""

    def __init__(
        self,
        targets: Sequence[Target],
        replacement: str,
        only_with_subject: bool,
        surrogates: Surrogates | None = None,
        everybody: Everybody | None = None,
    ) -> None:
        targets = [
            one._replace(
                only_with_subject=one.kind.key != NAME
                and (only_with_subject or one.only_with_subject)
            )
            for one in targets
            if len(one.pairs)
        ]
        self._replacement, self.surrogates, self.everybody = replacement, surrogates, everybody
        self.removed = Counter[str]()
        """How many mentions of each kind were replaced so far."""
        self._personal = _Search([one for one in targets if one.kind.personal])
        # Counting has two ways of its own: public labels as written, and labels inside words.
        self._counted = [
            _Counted(one) for one in targets if not one.kind.personal or one.match == "substring"
        ]
        self._substrings = [_Substrings(one) for one in targets if one.kind.key != NAME]
        self.left_as_substring = 0
        """How often the texts scrubbed so far still hold an object's characters, as no mention."""
        self.names = {row.subject for row in self._personal.rows if _is_name(row)}
        """Of the people who are erased."""
        self._name_parts: dict[str, Recognizer] = {}
        rows = [*self._personal.rows, *(row for one in self._counted for row in one.rows)]
        self.is_idle = not (rows or everybody)
        if surrogates is not None:
            for label in sorted(
                {row.label for row in rows}, key=lambda one: (one.kind.key, one.text)
            ):
                surrogates.of(*label)
        elif self._personal.objects(replacement) or any(
            one.objects(replacement) for one in self._counted
        ):
            raise InputError(
                "scrub.replacement mentions one of the objects to replace. Choose another text."
            )

    @property
    def must_be_gone(self) -> list[Label]:
        """The labels of the erased people that are replaced wherever they stand."""
        return [label for subject, label in self._personal.unconditional if subject in self.names]

    def would_change_parts(self, parts: Sequence[str], read: int | None = None) -> bool:
        """Whether a record's strings hold anything to replace."""
        return bool(self._mentions(parts, read))

    def screened(self, records: Sequence[Sequence[str]]) -> Iterator[int]:
        """The places of the records, each given by its parts, that may hold something to replace."""
        texts = [without_surrogates("\n".join(parts)) for parts in records]
        reads_all = self._counted or self.everybody
        found = range(len(texts)) if reads_all else self._personal.screened(texts)
        for place, text in enumerate(texts):
            if place in found:
                yield place
            else:
                self.left_as_substring += sum(one.count(text) for one in self._substrings)

    def scrub_parts(
        self,
        parts: Sequence[str],
        read: int | None = None,
        belongings: Callable[[list[str]], Sequence[Label]] = lambda _: (),
    ) -> tuple[list[str], int]:
        """Scrub a record's strings, read with a line break between them, and count changes.

        Public facts go from the first `read` parts only. If the record names people who are erased,
        or holds their address or number, `belongings` gives more labels of theirs for it alone.
        """
        parts, replaced = list(parts), 0
        # A replacement can lay bare a new mention, such as an address that ran on into a number.
        for _ in range(_MAX_ROUNDS):
            found, text = self._mentions(parts, read), without_surrogates("\n".join(parts))
            mentions = [(*span, row.label) for span, row in found]
            people = sorted({row.subject for _, row in found if _identifies(row)} & self.names)
            if people and not replaced:
                mentions += self._only_here(text, people, belongings(people))
            if self.everybody and not replaced:
                mentions += _nearby(text, found, self.everybody)
            if not mentions:
                self.left_as_substring += sum(one.count(text) for one in self._substrings)
                return parts, replaced
            chosen = without_overlaps(mentions)
            self.removed.update(_NOUNS.get(one.kind.key, one.kind.name) for _, _, one in chosen)
            edits = [(start, end, self._new(one)) for start, end, one in chosen]
            parts = list(_replaced(parts, edits))
            replaced += len(edits)
        raise InputError(
            "scrub.replacement keeps forming new mentions with the text around it. "
            "Choose one that begins and ends with a bracket."
        )

    def _new(self, label: Label) -> str:
        return self._replacement if self.surrogates is None else self.surrogates.of(*label)

    def _mentions(self, parts: Sequence[str], read: int | None) -> list[tuple[Span, _Row]]:
        text = without_surrogates("\n".join(parts))
        found = self._personal.mentions(text)
        for search in self._counted:
            end = None if search.is_personal or read is None else len("\n".join(parts[:read]))
            found += search.mentions_of(text[:end])
        return found

    def _only_here(
        self, text: str, people: Iterable[str], also: Sequence[Label]
    ) -> Iterator[tuple[int, int, Label]]:
        """Find what is these people's in this record alone.

        In a person's own record, a first name or a surname alone is theirs too.
        """
        if also:
            yield from ((*one.span, also[one.row]) for one in recognizer_of(also).find(text))
        for person in people:
            words = [w for w in _NAME_PART.findall(person_key(person)) if w not in _NO_NAME_PARTS]
            labels = [Label(KINDS[NAME], word) for word in words]
            if person not in self._name_parts:
                self._name_parts[person] = recognizer_of(labels)
            for row, _, span in self._name_parts[person].find(text):
                if _stands_alone(text, span):
                    yield *span, labels[row]


def _nearby(
    text: str, found: Sequence[tuple[Span, _Row]], everybody: Everybody
) -> Iterator[tuple[int, int, Label]]:
    """Find what no list has: each word of the record's names by itself, and the town of a street.

    A first name that is also a word, as Mark is, is found only by the words round it.
    """
    allowed = list(allowed_spans(text, everybody.allow))

    def may_go(span: Span) -> bool:
        return not any(one.start <= span.start and span.end <= one.end for one in allowed)

    names = [(span, row) for span, row in found if row.label.kind.name == "name"]
    alone = (span for span in name_spans(text) if is_word(text[slice(*span)]))
    called = {text[slice(*span)] for span in (*(span for span, _ in names), *filter(may_go, alone))}
    for span in filter(may_go, parts_of(called, text)):
        yield *span, Label(KINDS["name"], text[slice(*span)])
    for (start, end), row in found:
        if row.label.kind.name == "address":
            yield start, end_of_town(text, end), row.label
    people = {person_key(row.label.text) for _, row in names} if everybody.recited else ()
    for phrase in (one for person in people for one in everybody.recited.get(person, ())):
        words = r"\s+".join(map(re.escape, phrase.split()))
        for said in re.finditer(rf"(?<!\w){words}(?!\w)", text):
            yield *said.span(), Label(KINDS["fact:personal"], phrase)


def _is_name(row: _Row) -> bool:
    return row.label.kind.key == NAME


def _identifies(row: _Row) -> bool:
    return _is_name(row) or row.label.kind.tells_owner


def _stands_alone(text: str, span: Span) -> bool:
    """Whether a name's part is no plain word, as `mark` is, and not of another's name."""
    word = text[span.start : span.end]
    if word.islower() and is_word(word):
        return False
    before = _WORD_BEFORE.search(text, max(span.start - 40, 0), span.start)
    after = _WORD_AFTER.match(text, span.end)
    return not (
        (before and is_person([before[1], word])) or (after and is_person([word, after[1]]))
    )


def _rows(target: Target) -> list[_Row]:
    # All of a person's names get the one surrogate.
    labels = target.pairs["subject" if target.kind.key == NAME else "object"]
    return [
        _Row(Label(target.kind, label), subject, target.only_with_subject)
        for subject, label in zip(target.pairs["subject"], labels, strict=True)
    ]


class _Search:
    """The personal objects of all targets, in every spelling and disguise."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.rows = [row for target in targets for row in _rows(target)]
        listed: list[tuple[Any, ...]] = [
            (kind.key, subject, label, *aliases)
            for pairs, kind, *_ in targets
            for subject, label, *aliases in zip(
                *(pairs["subject"], pairs["object"]),
                *(aliases_of(pairs, "subject"), aliases_of(pairs, "object")),
                strict=True,
            )
        ]
        schema = dict.fromkeys(("kind", "subject", "object"), pl.String())
        lists = dict.fromkeys(("subject_aliases", "object_aliases"), pl.List(pl.String))
        frame = pl.DataFrame(listed, pl.Schema(schema | lists), orient="row")
        needs_subjects = any(row.needs_subject for row in self.rows)
        self._recognizer = Recognizer(
            frame, ["object", "subject"] if needs_subjects else ["object"]
        )
        self.unconditional = [
            (row.subject, Label(row.label.kind, text))
            for row, (_, _, label, _, aliases) in zip(self.rows, listed, strict=True)
            if not row.needs_subject
            for text in (label, *aliases)
        ]

    def screened(self, texts: list[str]) -> Container[int]:
        return self._recognizer.rows_in_each(pl.Series(texts, dtype=pl.String))

    def objects(self, text: str) -> bool:
        return any(found.role == "object" for found in self._recognizer.find(text))

    def mentions(self, text: str) -> list[tuple[Span, _Row]]:
        found = self._recognizer.find(text) if self.rows else []
        named = {row for row, role, _ in found if role == "subject"}
        return [
            (span, self.rows[row])
            for row, role, span in found
            if role == "object" and (row in named or not self.rows[row].needs_subject)
        ]


class _Counted(Finder):
    def __init__(self, target: Target) -> None:
        super().__init__(target.pairs, Matching(target.kind, target.match, target.spellings))
        self.rows, self.is_personal = _rows(target), target.kind.personal
        self._needs_subject = target.only_with_subject

    def mentions_of(self, text: str) -> list[tuple[Span, _Row]]:
        rows = self.object_rows(text)
        if rows and self._needs_subject:
            present = self.mentions(text)
            rows = {
                row: spans for row, spans in rows.items() if self.labels.pairs[row][0] in present
            }
        # Many facts share an object, whose spans are then one list.
        once = {id(spans): (row, spans) for row, spans in rows.items()}.values()
        return [(span, self.rows[row]) for row, spans in once for span in spans]


class _Substrings:
    """A check that shares no rule with the search, and so sees what its rules would miss."""

    def __init__(self, target: Target) -> None:
        self._target, self._subjects = target, defaultdict[str, set[str]](set)
        is_usual = Matching(target.kind, target.match, target.spellings).is_usual
        for subject, names in zip(
            target.pairs["subject"], names_of(target.pairs, "object"), strict=True
        ):
            for text in names if is_usual else names[:1]:
                self._subjects[self._bare(text)].add(self._bare(subject))
        self._matcher = Matcher(self._subjects)

    def count(self, text: str) -> int:
        bare = self._bare(text)
        keys = Counter(key for key, _, _ in self._matcher.occurrences(bare))
        if not self._target.only_with_subject:
            return keys.total()
        return sum(n for key, n in keys.items() if any(one in bare for one in self._subjects[key]))

    def _bare(self, text: str) -> str:
        return plain(text) if self._target.kind.personal else text


def _replaced(parts: list[str], edits: list[tuple[int, int, str]]) -> Iterator[str]:
    """Make the edits in a record's strings.

    A mention that runs on into the next part is replaced in the first, and cut from the next.
    """
    waiting, offset, copied = deque(edits), 0, 0
    for part in parts:
        pieces = []
        while waiting and waiting[0][0] <= offset + len(part):
            start, end, new = waiting.popleft()
            pieces += [part[max(copied - offset, 0) : start - offset], new]
            copied = end
        yield "".join([*pieces, part[max(copied - offset, 0) :]])
        offset += len(part) + 1
