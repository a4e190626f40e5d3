"""How a task turns a label into the set of its spellings, and reads text to compare with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leaklens.base.text import Match, Spellings, fold, is_mention
from leaklens.items.kinds.base import Kind, Occurrences, PatternKind, Span, among
from leaklens.items.kinds.people import name_orders
from leaklens.items.kinds.rewriting import usual


@dataclass(frozen=True)
class Matching:
    """A kind, with a task's choices of what counts as a mention of a label."""

    kind: Kind
    match: Match = "word"
    spellings: Spellings | None = None
    """By default the kind's."""
    any_case: bool | None = None
    """Whether literal labels match in any letter case. By default the personal ones do."""

    @property
    def is_usual(self) -> bool:
        """Whether a label is also found in its usual other spellings."""
        return (self.spellings or self.kind.spellings) == "usual"

    def subject_spellings(self, label: str, aliases: Sequence[str] = ()) -> tuple[str, ...]:
        """The keys under which a subject is looked for."""
        if not self.is_usual:
            return (self.literal(label),)
        names = [label, *aliases]
        orders = [order for name in names if self.kind.personal for order in name_orders(name)]
        return tuple(sorted({*map(self.literal, names), *orders}))

    def object_spellings(self, label: str, aliases: Sequence[str] = ()) -> tuple[str, ...]:
        """The keys under which an object is looked for."""
        labels = [label, *aliases] if self.is_usual else [label]
        if isinstance(self.kind, PatternKind):
            return tuple(sorted({key for one in labels for key in self.kind.object_spellings(one)}))
        return tuple(sorted(set(map(self.literal, labels))))

    def object_spans(self, text: str, spellings: Sequence[str]) -> list[Span]:
        """Where the text holds one object, given by its spellings: the leftmost and longest first."""
        find = self.kind.mentions if isinstance(self.kind, PatternKind) else self.literal_mentions
        spans = (span for _, span in find(text, among(spellings)))
        return sorted(spans, key=lambda span: (span.start, -span.end))

    def literal(self, label: str) -> str:
        """A label as it stands in the text that `literal_mentions` searches."""
        written = usual(label).text.strip() if self.is_usual else label
        return self._in_one_case(written)

    def literal_mentions(self, text: str, occurrences: Occurrences) -> Iterator[tuple[str, Span]]:
        """Yield each wanted literal label that a text mentions, with its place."""
        rewritten = usual(text) if self.is_usual else None
        written = text if rewritten is None else rewritten.text
        searched = self._in_one_case(written)
        for key, start, end in occurrences(searched):
            if is_mention(searched, start, end, self.match, particles=self.is_usual):
                yield (
                    key,
                    Span(start, end) if rewritten is None else rewritten.source_span(start, end),
                )

    def _in_one_case(self, text: str) -> str:
        any_case = self.kind.personal if self.any_case is None else self.any_case
        return fold(text) if any_case else text
