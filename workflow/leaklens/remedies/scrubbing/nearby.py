"""What goes from a record together with a name or a street, though no list has it."""

from collections.abc import Iterable, Iterator, Sequence

from leaklens.items.inventory import allowed_spans
from leaklens.items.kinds import Span
from leaklens.items.people import end_of_town, name_spans, parts_of


def names_and_towns(
    text: str, names: Iterable[Span], streets: Iterable[Span], allow: Sequence[str]
) -> Iterator[tuple[Span, str]]:
    """Yield each word of the record's names by itself, and the town after each street, with its kind.

    A first name that is also a word, as Mark is, is on no list, so the record is searched for it.
    """
    allowed = list(allowed_spans(text, allow))

    def is_allowed(span: Span) -> bool:
        return any(one.start <= span.start and span.end <= one.end for one in allowed)

    alone = (span for span in name_spans(text) if " " not in text[span.start : span.end])
    called = {text[span.start : span.end] for span in (*names, *alone) if not is_allowed(span)}
    yield from ((span, "name") for span in parts_of(called, text) if not is_allowed(span))
    for _, end in streets:
        if town := text[end : end_of_town(text, end)].lstrip("., \n"):
            start = text.index(town, end)
            yield Span(start, start + len(town)), "town"
