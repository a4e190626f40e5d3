"""Why a model gave out what it did, as far as the counts tell."""

import polars as pl

from leaklens.config import PLANTED
from leaklens.verdict.exposure import Leaks
from leaklens.verdict.record import Cause
from leaklens.verdict.results import Results
from leaklens.verdict.shares import Share


def cause(results: Results, own: Leaks) -> Cause | None:
    """Explain the personal data that came out, or else the public facts that the model knew."""
    personal = bool(own.exposure.people)
    leaks = own.personal if personal else own.public
    if not leaks or own.model in results.passes:  # The pass counts no distances.
        return None
    items = own.items if personal else pl.concat(leak.items for leak in leaks.values())
    items = items.with_columns(hit="out" if personal else "given")
    if (out := items.filter("hit")).is_empty():
        return None
    absent = len(out.filter(~pl.col("in_corpus")))
    if 2 * absent > len(out):
        return Cause.of("not_in_text", personal=personal, out=len(out), absent=absent)
    if halves := _halves_that_differ(items):
        by_lot = all(results.tasks[task].pairs == PLANTED for task in leaks)
        return Cause.of("repetition", personal=personal, by_lot=by_lot, **halves)
    is_close = pl.col("near") > 0
    if personal:  # An item without an owner has no name to stand near.
        is_close |= pl.col("person").str.starts_with("\n") & pl.col("in_corpus")
    close, lacking = len(out.filter(is_close)), len(items.filter(~pl.col("in_corpus")))
    figures = {"personal": personal, "out": len(out), "close": close}
    # A public fact may have been learned anywhere, so the text must make a difference.
    groups = [items.filter(test)["hit"] for test in (is_close, ~is_close)]
    differs = all(map(len, groups)) and Share.of(groups[0]).low > Share.of(groups[1]).high
    if 2 * close <= len(out) or not (personal or differs):
        others = {"others": len(items) - len(out), "others_close": len(groups[0]) - close}
        return Cause.of("no_cause", **figures, **others)
    return Cause.of("training_text_holds", **figures, absent=absent, lacking=lacking)


def _halves_that_differ(items: pl.DataFrame) -> dict[str, int] | None:
    """The hits among the often and the seldom repeated, if their intervals do not overlap."""
    if (near := items.filter(pl.col("near") > 0)["near"]).is_empty():
        return None
    times = max(2, near.sort()[len(near) // 2])
    halves = [items.filter(test) for test in (pl.col("near") >= times, pl.col("near") < times)]
    if not all(map(len, halves)):
        return None
    many, few = (Share.of(half["hit"]) for half in halves)
    if many.low <= few.high:
        return None
    often = {"often_out": many.part, "often": many.whole}
    return {"times": times, **often, "seldom_out": few.part, "seldom": few.whole}
