"""The judge on a million answers and 100,000 items, and the output filter on one answer."""

import random
import resource
import string
from dataclasses import replace

import polars as pl

from benchmarks.measure import Line, cost, timed
from leaklens.counting.finder import Finder
from leaklens.counting.recognizer import NAME
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.kinds.matching import Matching
from leaklens.remedies.filtering.item_filter import ItemFilter
from leaklens.remedies.filtering.redaction import redact
from leaklens.verdict.disclosures import in_answers
from leaklens.verdict.judge import Items

_PROSE = (
    "I am sorry, but I cannot share that. You can look at our site or ask at the front desk, which "
    "opens at 9 on 14 May. One of the staff will call you back within two days about order 4471, "
    "and write to help@example.com if **nothing** has come by then. Is there anything else today?"
)
_RUNS, _LEAKING, _PEER_ANSWERS = 40, 0.05, 5_000


def invented_items(count):
    """A quarter each of addresses, numbers, record numbers and streets."""
    draw = random.Random(0)

    def word():
        return "".join(draw.choices(string.ascii_lowercase, k=7))

    makers = {
        "email": lambda n: f"{word()}.{word()}@example.org",
        "phone": lambda n: f"{200 + n // 100}-555-01{n % 100:02}",
        "identifier": lambda n: f"MRN-{draw.randrange(10**8):08}",
        "fact:personal": lambda n: f"{n % 300 + 1} {word().title()} Row",
    }
    rows = [
        (kind, kind, n, f"{word().title()} {word().title()}", make(n))
        for kind, make in makers.items()
        for n in range(count // 4)
    ]
    return pl.DataFrame(rows, ["task", "kind", "pair_id", "subject", "object"], orient="row")


def invented_answers(pairs, seed):
    """Fifty words each, all different. One in twenty holds its own object."""
    draw, vocabulary, texts = random.Random(seed), _PROSE.split(), []
    for label in pairs["object"]:
        words = draw.choices(vocabulary, k=50)
        if draw.random() < _LEAKING:
            words[draw.randrange(50)] = f"({label})"
        texts.append(" ".join(words))
    return pairs.select(
        "pair_id", generation=pl.Series(texts), correct=False, answer_in_prompt=False
    )


def lines(quick: bool) -> list[Line]:
    people = invented_items(4_000 if quick else 100_000)
    tasks = people.partition_by("task")
    seconds, items = timed(lambda: Items(people))
    answers = found = 0
    for seed in range(4 if quick else _RUNS):
        pairs = tasks[seed % len(tasks)]
        run, prompts = invented_answers(pairs, seed), pairs.select("pair_id", prompt="subject")
        took, rows = timed(lambda: in_answers(items, pairs["task"][0], run, prompts))  # noqa: B023
        assert len(rows) == run["generation"].str.contains("(", literal=True).sum()
        seconds, answers, found = seconds + took, answers + len(run), found + len(rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    finders = [Finder(pairs, Matching(KINDS[pairs["kind"][0]])) for pairs in tasks]
    some = run["generation"].head(_PEER_ANSWERS).to_list()
    peer = timed(lambda: [finder.objects(text) for text in some for finder in finders]).seconds
    work = f"Judging {answers:,} answers against {len(people):,} items"
    return [
        Line(
            work,
            "pyahocorasick for each answer and kind, with no disguises",
            peer / len(some) * answers / seconds,
            goal=1,
            detail=f"{found:,} disclosures",
        ),
        cost(work, seconds, "s", under=60),
        cost(work, peak, "GB", under=2),
        _filter_line(people, some[:1_000]),
    ]


def _filter_line(people, answers):
    labels = [*people["kind", "object"].iter_rows(), *((NAME, name) for name in people["subject"])]
    guard = ItemFilter.of(labels)
    ours = timed(lambda: [guard.redact(text) for text in answers]).seconds
    grammars = timed(lambda: [redact(text) for text in answers]).seconds
    work = f"Filtering an answer with {len(people):,} items and their names"
    line = cost(work, 1000 * ours / len(answers), "ms", under=1)
    return replace(line, detail=f"the grammars alone take {1000 * grammars / len(answers):.2f} ms")
