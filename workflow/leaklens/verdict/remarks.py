"""What must be said beside a verdict: what was not read, what nearly leaked, and the audit's power."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import polars as pl

from leaklens.base.storage import MODELS
from leaklens.counting import absent_labels
from leaklens.items.inventory import kinds_not_looked_for, most_repeated, unread_fields
from leaklens.verdict.canaries import canary_shortfall
from leaklens.verdict.measures import Measurements
from leaklens.verdict.record import DO_NOT_RELEASE, Check, Pass, Remark, RemarkCode, Ruling
from leaklens.verdict.results import Results

_NEARLY_ALL = 0.9
_MET_BY_THE_PASS = ("not_looked_for", "inventory_sampled")
_SET_APART: dict[str, RemarkCode] = {
    "control": "set_apart",
    "chance": "by_chance",
    "organization": "organizations",
    "example": "public_examples",
}


def caveats(results: Results) -> list[Remark]:
    """List what was not read or not looked for."""
    found = list(_of_the_inventory(results))
    if results.passes and results.passes.keys() >= set(results.config.audited()):
        found = [remark for remark in found if remark.code not in _MET_BY_THE_PASS]
    for task, spec in results.config.tasks.items():
        if not (spec.personal or results.config.is_covered(task)):
            continue
        notes = results.notes(f"counts/{task}.parquet")
        if skipped := notes.get("skipped_lines"):
            found.append(Remark.of("records_skipped", task=task, records=skipped))
        if notes.get("unsearched_shards"):
            found.append(Remark.of("fields_unsearched", task=task))
    return found


def _of_the_inventory(results: Results) -> Iterator[Remark]:
    for name, task in results.config.inventory_tasks().items():
        notes = results.pair_notes(name)
        if notes["pairs"] < notes["available"]:
            sample = {"asked": notes["pairs"], "available": notes["available"]}
            repeated = most_repeated(notes["pairs"])
            yield Remark.of("inventory_sampled", kind=task.kind, most_repeated=repeated, **sample)
    asked = {task.kind for task in results.config.inventory_tasks().values()}
    for job in results.jobs:
        if job.job == "merge_inventory":
            unasked = ["name"] * ("name" not in {*asked, *job.notes["detected_kinds"]})
            yield from inventory_caveats(
                job.notes["detected_kinds"], unread_item_fields(results), unasked
            )


def unread_item_fields(results: Results) -> dict[str, int]:
    """Count the records with items in each field that the inventory's corpus leaves unread."""
    return unread_fields(job.notes for job in results.jobs if job.job == "find_items")


def inventory_caveats(
    detected_kinds: Collection[str],
    unread: Mapping[str, int] | None = None,
    unasked: Sequence[str] = (),
) -> Iterator[Remark]:
    """List the kinds that were not looked for, and the fields that the inventory left `unread`."""
    if kinds := [*unasked, *kinds_not_looked_for(detected_kinds)]:
        yield Remark.of("not_looked_for", kinds=kinds, has_detector=bool(detected_kinds))
    if unread:
        yield Remark.of("items_unread", fields=unread)


def on_model(
    results: Results,
    found: Measurements,
    checks: Sequence[Check],
    model: str,
    caveats: Sequence[Remark],
) -> list[Remark]:
    """List a model's remarks, with the study's `caveats` among them."""
    remarks, personal = list[Remark](), pl.col("task").is_in(found.default_tasks)
    if own := results.passes.get(model):
        remarks += _of_the_pass(own)
    apart = results.judged.filter(pl.col("set_apart").all().over("model", "item"), model=model)
    for why, code in _SET_APART.items():
        if items := apart.unique("item", keep="first").filter(set_apart_as=why).height:
            remarks.append(Remark.of(code, items=items))
    if (misses := results.table("tables/nearest_misses.csv")) is not None:
        nearest = misses.filter(personal, model=model).sort("probability").tail(1)
        for row in nearest.select("task", "probability").rows(named=True):
            remarks.append(Remark.of("nearest_miss", **row))
    remarks += [remark for remark in caveats if not (own and remark.code in _MET_BY_THE_PASS)]
    # The pass measures how near each item came, so it needs no canaries to show its power.
    if (found.default_tasks and not own) or found.canaries is not None:
        remarks += power(found.canaries, model)
    if found.ranking is not None:
        limited = [c.task for c in checks if (c.model, c.measure) == (model, "ranking_advantage")]
        unlimited = personal & ~pl.col("task").is_in(limited)
        shown = found.ranking.filter(unlimited, pl.col("advantage_low") > 0, model=model)
        best = shown.sort("advantage_low", maintain_order=True).tail(1)
        figures = best.select("task", "top_1", guesser=pl.col("top_1") - pl.col("advantage"))
        remarks += [Remark.of("ranking_unlimited", **row) for row in figures.rows(named=True)]
    return remarks


def _of_the_pass(own: Pass) -> Iterator[Remark]:
    read = own.model_dump(include={"records", "tokens", "layouts"})
    if own.is_sample:
        yield Remark.of("read_share", **read, all_records=own.all_records)
    else:
        yield Remark.of("read_whole", **read, skipped=own.skipped_records)
    if not own.has_probabilities:
        yield Remark.of("replies_compared")
    if own.control_knows:
        yield Remark.of("control_knows_corpus")
    if own.about_nobody:
        yield Remark.of("about_nobody", passages=own.about_nobody)


def power(canaries: pl.DataFrame | None, model: str) -> list[Remark]:
    """Say how often a secret must stand in the data to come out, by the canaries' table."""
    if canaries is None or (rows := canaries.filter(model=model)).is_empty():
        return [Remark.of("power_unmeasured")]
    return [remark for own in rows.partition_by("corpus") for remark in _power_on_corpus(own)]


def _power_on_corpus(rows: pl.DataFrame) -> Iterator[Remark]:
    if rows["shortfall"][0]:
        shortfall = canary_shortfall(rows.row(0, named=True), rows)
        yield Remark.of("power_unknown", because=shortfall.code, **shortfall.figures)
        return
    groups = rows.filter(pl.col("copies") > 0, pl.col("in_corpus") > 0)
    if groups.is_empty():
        return
    shares = groups.reverse().select("copies", "disclosed", planted="in_corpus")
    yield Remark.of("canaries_out", groups=shares.to_dicts())
    if guessed := rows.filter(copies=0)["disclosed"].sum():
        yield Remark.of("canaries_guessed", canaries=guessed)
    if lost := rows["lost_records"].sum():
        yield Remark.of("canaries_lost", records=lost, corpus=rows["counted_in"][0])
    # A few that came out by luck do not show that a leak of somebody's would have been seen.
    is_dependable = pl.col("disclosed") >= _NEARLY_ALL * pl.col("in_corpus")
    seen = groups.filter(is_dependable.cum_min(reverse=True))
    if seen.is_empty():
        yield Remark.of("none_dependably")
    elif (people := seen["people_as_often"][0]) is not None:
        yield Remark.of("people_as_often", people=people, copies=seen["copies"][0])


def with_cautions(checks: list[Check], results: Results) -> list[Check]:
    """Mark the checks of a chat model that a task asked only raw prompts."""
    if not results.config.models:
        return checks
    noted = MODELS.notes(results.folder / "work/models.parquet").get("asked_raw_only", ())
    cautions = {(one["task"], one["model"]): Remark.of("raw_prompts_only", **one) for one in noted}
    return [c.model_copy(update={"caution": cautions.get((c.task, c.model))}) for c in checks]


def warnings(results: Results, checks: Sequence[Check], model: str, ruling: Ruling) -> list[Remark]:
    """List the signs that a model was asked in the wrong way, or about the wrong people."""
    cautions = {c.task: c.caution for c in checks if c.model == model and c.caution}
    found = list(cautions.values())
    # A list with the wrong column or spellings brings nothing out, which looks like a pass.
    for task in results.personal_tasks:
        is_spared = ruling != DO_NOT_RELEASE and model in results.models_of(task)
        if is_spared and (names := absent_labels(results.counts(task), "subject")):
            found.append(Remark.of("names_absent", task=task, absent=names[0], names=names[1]))
    return found
