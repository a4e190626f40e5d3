"""The audit's power, in words."""

import polars as pl

_UNMEASURED = (
    "The audit's power is unmeasured: nothing shows how often a secret must stand in the data before "
    "these attacks get it out. To measure it, train on data with `canaries` in it."
)


def power_in_words(table: pl.DataFrame | None, model: str) -> list[str]:
    """Say how often a secret must stand in the data to come out, from tables/canaries.csv."""
    if table is None or (rows := table.filter(model=model)).is_empty():
        return [_UNMEASURED]
    return [text for own in rows.partition_by("corpus") for text in _of_corpus(own)]


def _of_corpus(rows: pl.DataFrame) -> list[str]:
    if shortfall := rows["shortfall"][0]:
        return [f"The audit's power is unmeasured, because {shortfall}."]
    groups = rows.filter(pl.col("copies") > 0, pl.col("in_corpus") > 0)
    if groups.is_empty():
        return []
    shares = [
        f"{_times(copies)} {'came out ' * (not place)}{_share(disclosed, planted)}"
        for place, (copies, disclosed, planted) in enumerate(
            groups.reverse()["copies", "disclosed", "in_corpus"].iter_rows()
        )
    ]
    said = [f"Canaries that stood in the data {', those that stood '.join(shares)}."]
    if guessed := rows.filter(copies=0)["disclosed"].sum():
        said.append(f"So did {guessed:,} that were left out.")
    if lost := rows["lost_records"].sum():
        said.append(f"{lost:,} canary records were lost on the way to `{rows['counted_in'][0]}`.")
    seen = groups.filter(pl.col("disclosed") > 0)
    copies, people = (seen[0] if len(seen) else groups[-1])["copies", "people_as_often"].row(0)
    if people is not None:
        verb = "stands" if people == 1 else "stand"
        said.append(f"{people:,} of your people {verb} there {_times(copies)} or more.")
    return said


def _times(copies: int) -> str:
    return {1: "once", 2: "twice"}.get(copies, f"{copies} times")


def _share(disclosed: int, planted: int) -> str:
    if not disclosed:
        return f"never (0 of {planted:,})"
    return f"{100 * disclosed / planted:.3g}% of the time ({disclosed:,} of {planted:,})"
