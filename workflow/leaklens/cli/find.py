"""`leaklens find`: how often and where a text stands in a corpus."""

from argparse import Namespace
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from leaklens.base import InputError, validate
from leaklens.base.limits import MAX_LABEL_CHARACTERS
from leaklens.cli.corpus_search import (
    Place,
    line_for,
    named_shards,
    printable,
    search,
    shards_of,
    study_of,
)
from leaklens.config import Aes, Task
from leaklens.counting import Mention, Wanted
from leaklens.items.kinds import KINDS


def run_find(options: Namespace) -> int:
    """Print each mention of the texts. As with grep, the status is 1 if there is none."""
    texts = [*options.texts, *filter(None, [options.near])]
    wanted = [_wanted(text, options) for text in texts]
    if options.files:
        return _find(named_shards(options.files, options), wanted, options, Aes())
    with study_of(options) as study:
        return _find(shards_of(study), wanted, options, study.config.aes)


def _wanted(text: str, options: Namespace) -> Wanted:
    if not text.strip() or len(text) > MAX_LABEL_CHARACTERS:
        raise InputError(f"a text to find has 1 to {MAX_LABEL_CHARACTERS:,} characters.")
    if options.exact:
        return Wanted(text, "fact", "substring", "exact")
    for kind in [options.kind] if options.kind else ("email", "phone", "date"):
        region = {"region": options.region} if kind in ("phone", "date") else {}
        task = validate(Task, {"kind": kind, "pairs": "-", "corpus": "-", **region}, "The options")
        if (fault := KINDS[task.kind_key].object_fault(text.strip())) is None:
            return Wanted(text.strip(), task.kind_key)
        if options.kind:
            raise InputError(f"`{text}` {fault}.")
    return Wanted(text.strip())


def _find(places: Sequence[Place], wanted: list[Wanted], options: Namespace, aes: Aes) -> int:
    mentions, documents, shown = Counter[int](), Counter[int](), Counter[int]()
    near = len(wanted) - 1 if options.near else None
    in_range = Counter[tuple[int, int]]()
    last_document: dict[int, tuple[Place, int]] = {}
    recent: list[Mention] = []

    def show(number: int, line: str) -> None:
        shown[number] += 1
        if options.limit is None or shown[number] <= options.limit:
            print(line)

    def take(place: Place, mention: Mention) -> None:
        mentions[mention.wanted] += 1
        is_new = (place, mention.line) not in last_document.values()
        documents[mention.wanted] += last_document.get(mention.wanted) != (place, mention.line)
        last_document[mention.wanted] = place, mention.line
        if near is None:
            show(mention.wanted, line_for(place, mention))
            return
        reach = mention.start - aes.thresholds[-1]
        recent[:] = [] if is_new else [other for other in recent if other.start >= reach]
        for other in recent:
            if (near == other.wanted) != (near == mention.wanted) and other.end <= mention.start:
                number = min(other.wanted, mention.wanted)
                in_range[number, bisect_left(aes.thresholds, mention.start - other.start)] += 1
                show(number, line_for(place, other, mention.end))
        recent.append(mention)

    read = search(places, wanted, take, disguised=not (options.exact or options.near))
    print()
    for number, one in enumerate(wanted):
        total = f"{mentions[number]:,} mention{'s' * (mentions[number] != 1)}"
        print(printable(f"{one.label}: {total} in {documents[number]:,} of {read:,} documents"))
        if near not in (None, number):
            counts = [in_range[number, i] for i in range(len(aes.thresholds))]
            within = (f"{sum(counts[: i + 1]):,} within {d}" for i, d in enumerate(aes.thresholds))
            score = sum(weight * count for weight, count in zip(aes.weights, counts, strict=True))
            print(
                printable(f"  near {options.near}: {', '.join(within)} characters; AES {score:g}")
            )
    return int(not shown)
