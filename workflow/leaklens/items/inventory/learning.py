"""What a file teaches: the shapes of its identifiers, its birthdays, and the order of its dates."""

import polars as pl

from leaklens.items.inventory.item_kinds import CODE, DAY, kind_key
from leaklens.items.kinds.catalogue import grammar

_TEACHERS = ("identifier", "national_id", "phone", "local_phone")
_FEWEST_EXAMPLES = 3
# A shape that is a bare number or a date is anything's, so a good part of its values must be named.
_LEAST_NAMED = 0.2
_SHORTEST_BARE = 6
_OLDER, _YOUNGER = 15, 3
"""Years beyond the named birthdays, in which a date is still taken for one."""
_IN_FIGURES = r"^(\d\d?)([./-]) ?(\d\d?)[./-] ?\d{2,4}$"


def with_dates_in_order(found: pl.DataFrame, region: str | None) -> pl.DataFrame:
    """Write each date of a FOUND frame as 1984-05-21, the only order that is beyond doubt.

    Without a region, 02.11.1979 has its day first if most dates in that spelling can only be so.
    """
    is_date = pl.col("kind").is_in(["date", DAY])
    first, mark, second = (pl.col("object").str.extract(_IN_FIGURES, n) for n in (1, 2, 3))
    leaning = (first.cast(pl.Int32) > 12).sum() - (second.cast(pl.Int32) > 12).cast(pl.Int32).sum()
    dates = found.filter(is_date).with_columns(
        day_first=(leaning.cast(pl.Int32).over(mark) > 0) & (region is None)
    )
    orders = {False: grammar(kind_key("date", region)), True: grammar("date:GB")}
    days = [orders[it].canonical(label) for label, it in dates["object", "day_first"].iter_rows()]
    day = pl.Series(days, dtype=pl.String)
    return found.filter(~is_date).vstack(dates.drop("day_first").with_columns(key=day, object=day))


def with_what_is_taught(found: pl.DataFrame, region: str | None) -> pl.DataFrame:
    """Give a kind to a FOUND frame's codes and dates that are like named ones, and drop the rest."""
    named = found.filter(~pl.col("kind").is_in([CODE, DAY]))
    return pl.concat([named, _birthdays(found), *_codes(found, region)])


def _birthdays(found: pl.DataFrame) -> pl.DataFrame:
    """A date is a birthday if it was named one once, or is as old as those that were."""
    named, days = found.filter(kind="date")["key"].unique(), found.filter(kind=DAY)
    is_birthday = pl.col("key").is_in(named.implode())
    if len(named) >= _FEWEST_EXAMPLES:
        years = named.str.head(4).cast(pl.Int32).sort()
        # A few children must not make every appointment a birthday.
        youngest = years[(len(years) - 1) * 19 // 20] + _YOUNGER
        is_as_old = pl.col("key").str.head(4).cast(pl.Int32).is_between(years[0] - _OLDER, youngest)
        others = days.filter(is_as_old, ~is_birthday)["key"].n_unique()
        if len(named) >= _LEAST_NAMED * (len(named) + others):
            is_birthday |= is_as_old
    return days.filter(is_birthday).with_columns(kind=pl.lit("date"))


def _codes(found: pl.DataFrame, region: str | None) -> list[pl.DataFrame]:
    shaped = found.filter(pl.col("kind").is_in([*_TEACHERS, CODE]))
    if not len(codes := shaped.filter(kind=CODE)):
        return []
    examples, taught = shaped.filter(pl.col("kind") != CODE), []
    for shape in (pl.col("object").str.to_lowercase(), _WITH_ITS_PREFIX, _WITH_ANY_LETTERS):
        unnamed = codes.group_by(shape=shape).agg(unnamed=pl.n_unique("key"))
        counted = examples.group_by("kind", shape=shape).agg(named=pl.n_unique("key"))
        commonest = (
            counted.sort("named", "kind").unique("shape", keep="last").join(unnamed, "shape")
        )
        kinds = commonest.filter(_is_taught(shape is _WITH_ITS_PREFIX, shape is _WITH_ANY_LETTERS))
        known = codes.drop("kind").with_columns(shape=shape).join(kinds["shape", "kind"], "shape")
        taught.append(_with_keys(known.select(found.columns), region))
        codes = codes.filter(~shape.is_in(kinds["shape"].implode()))
    return taught


_WITH_ITS_PREFIX = pl.col("object").str.to_lowercase().str.replace_all(r"\d", "0")
_WITH_ANY_LETTERS = _WITH_ITS_PREFIX.str.replace_all("[a-z]", "a")


def _is_taught(has_prefix: bool, has_any_letters: bool) -> pl.Expr:
    """A value that was named once is that everywhere. A shape takes several."""
    if not (has_prefix or has_any_letters):
        return pl.lit(True)
    is_mostly_named = pl.col("named") >= _LEAST_NAMED * (pl.col("named") + pl.col("unnamed"))
    is_common = (pl.col("named") >= _FEWEST_EXAMPLES) & is_mostly_named
    is_common &= pl.col("shape").str.len_chars() >= _SHORTEST_BARE
    is_distinct = pl.col("shape").str.contains("^[a-z]") & (pl.col("named") > 1) & has_prefix
    return is_common | is_distinct


def _with_keys(rows: pl.DataFrame, region: str | None) -> pl.DataFrame:
    keys = [
        grammar(kind_key(kind, region)).object_key(label)
        for kind, label in rows["kind", "object"].iter_rows()
    ]
    return rows.with_columns(key=pl.Series(keys, dtype=pl.String)).drop_nulls("key")
