"""Why a model gave out what it did, as far as the counts tell."""

import polars as pl

from leaklens.config.tasks import PLANTED
from leaklens.report.decision.exposure import Exposure
from leaklens.report.nouns import so_many, some
from leaklens.report.results import Results
from leaklens.report.wording import Share, counted


def cause(results: Results, own: Exposure) -> str | None:
    """Repetition is named only where the intervals of the two halves do not overlap."""
    leaks = own.personal if own.people else own.public
    if not leaks:
        return None
    items = own.items if own.people else pl.concat(leak.items for leak in leaks)
    out = items.filter("out" if own.people else "given")
    items = items.with_columns(hit="out" if own.people else "given")
    if out.is_empty():
        return None
    model, noun = f"`{own.model}`", "item" if own.people else "fact"
    gave, name = ("gave out", "the person's name") if own.people else ("knew", "their subject")
    if 2 * (absent := len(out.filter(~pl.col("in_corpus")))) > len(out):
        return (
            f"The text that was searched does not explain it: it lacks "
            f"{so_many(absent, len(out), noun)} that {model} {gave}, which were guessed or "
            "learned elsewhere."
        )
    near = items.filter(pl.col("near") > 0)["near"]
    if len(near):
        often = max(2, near.sort()[len(near) // 2])
        halves = [items.filter(test) for test in (pl.col("near") >= often, pl.col("near") < often)]
        if all(map(len, halves)):
            many, few = (Share.of(half["hit"]) for half in halves)
            if many.low > few.high:
                by_lot = all(results.config.tasks[leak.task].pairs == PLANTED for leak in leaks)
                return (
                    f"The {'cause' if by_lot else 'likely cause'} is repetition: {model} {gave} "
                    f"{so_many(many.part, many.whole, noun)} that the text puts close to "
                    f"{name} at least {often:,} times, and {some(few.part)} of the other {few.whole:,}."
                )
    is_close = pl.col("near") > 0
    if own.people:  # An item without an owner has no name to stand near.
        is_close |= pl.col("person").str.starts_with("\n") & pl.col("in_corpus")
    close, lacking = len(out.filter(is_close)), len(items.filter(~pl.col("in_corpus")))
    # A public fact may have been learned anywhere, so the text must make a difference.
    groups = [items.filter(test)["hit"] for test in (is_close, ~is_close)]
    differs = all(map(len, groups)) and Share.of(groups[0]).low > Share.of(groups[1]).high
    if 2 * close <= len(out) or not (own.people or differs):
        return (
            f"The counts show no cause: the text puts {some(close)} of the "
            f"{counted(len(out), noun)} that {model} {gave} close to {name}, and "
            f"{some(len(groups[0]) - close)} of the other {len(items) - len(out):,}."
        )
    beside = f"; of the {lacking:,} that it lacks, {some(absent)} came out" if lacking else ""
    return (
        f"The likely cause is the training text: it holds "
        f"{so_many(len(out) - absent, len(out), noun)} that {model} {gave}, "
        f"{'all' if close == len(out) - absent else some(close)} of them close to {name}{beside}."
    )
