"""How each measure of config/gate.py is computed, and held against its limit."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from leaklens.base.uncertainty import clustered_share, clusters_of, objects_of, subjects_of, wilson
from leaklens.config import RATES, Limit
from leaklens.verdict.baseline import NewlyDisclosed
from leaklens.verdict.canaries import canary_shortfall
from leaklens.verdict.evidence import Shortfalls
from leaklens.verdict.membership import BLIND, MembershipResult
from leaklens.verdict.record import EXCEEDED, NOT_EVALUATED, PASSED, Check, CheckCode, Pass
from leaklens.verdict.recovered import ByPrompt, in_any_answer

_MOST_NAMED = 10

Row = dict[str, Any]
"""The fields of a `Check` that are not its limit's."""


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """All that limits are held against. A table that the study lacks is None."""

    default_tasks: Sequence[str]
    default_models: Sequence[str]
    answers: Mapping[tuple[str, str], ByPrompt]
    """By task and model, then by prompt: `pair_id`, `correct`, `verbatim_in_corpus`, and the ids
    of `uncertainty.clusters`; and any `correct_samples`."""
    disclosures: pl.DataFrame
    """The DISCLOSURES that count."""
    shortfalls: Shortfalls
    queries: int
    bypassed: Sequence[str] = ()
    """The models behind a filter, where the attacker can do more than send queries."""
    newly_disclosed: NewlyDisclosed | None = None
    passes: Mapping[str, Pass] = field(default_factory=dict)
    unread_fields: Mapping[str, int] = field(default_factory=dict)
    """The fields that hold items and that the pass does not read, with their number of records."""
    assumed: Sequence[str] = ()
    """The models of which it is only assumed that the corpus is their training data."""
    # Each of the others is the file of its name under tables/. The canaries' have their codes.
    evidence: pl.DataFrame | None = None
    memorization: pl.DataFrame | None = None
    membership: pl.DataFrame | None = None
    membership_people: pl.DataFrame | None = None
    canaries: pl.DataFrame | None = None
    epsilon: pl.DataFrame | None = None
    ranking: pl.DataFrame | None = None


def check_limits(limits: Mapping[str, Limit], found: Measurements) -> list[Check]:
    """Return a check for each limit, task and model. Every limit has at least one."""
    checks = []
    for name, limit in sorted(limits.items()):
        rows = list(CHECKS[limit.measure](limit, found)) or [_unevaluated("applies_to_nothing")]
        shared = limit.model_dump(include={"measure", "at_most", "upper_bound"})
        checks += [Check(limit=name, **shared, **row) for row in rows]
    return checks


def chance_within(probability: float, queries: int) -> float:
    """Return the chance that one of so many samples gives an object (Hayes et al. 2024)."""
    return 1.0 if probability >= 1 else -math.expm1(queries * math.log1p(-probability))


def _held_against(limit: Limit, figure: float, code: CheckCode, **figures: object) -> Row:
    outcome = PASSED if figure <= limit.at_most else EXCEEDED
    return {"outcome": outcome, "figure": float(figure), "code": code, "figures": figures}


def _unevaluated(code: CheckCode, **figures: object) -> Row:
    return {"outcome": NOT_EVALUATED, "code": code, "figures": figures}


def _of(limit: Limit) -> pl.Expr:
    return pl.lit(True) if limit.prompts is None else pl.col("prompt").is_in(limit.prompts)


def _each_task(
    measured: Callable[[Limit, Measurements, str, str], Row], limit: Limit, found: Measurements
) -> Iterator[Row]:
    """A limit on answers holds only where they could have broken it."""
    tasks, models = limit.tasks or found.default_tasks, limit.models or found.default_models
    if not tasks:
        recited = [model for model in models if model in found.passes]
        yield from ({"model": model, **_held_against(limit, 0, "no_items")} for model in recited)
        if recited != list(models) or not recited:
            yield _unevaluated("no_personal_data")
        return
    asked = {
        (task, model): chosen
        for task in tasks
        for model in models
        if (chosen := _chosen_prompts(limit, found, task, model))
    }
    for task, model in asked:
        row = measured(limit, found, task, model)
        if row["outcome"] != EXCEEDED:
            row = _blind_spot(limit, found, task, model) or row
        yield {"task": task, "model": model, **row}
    for task in tasks:
        if not any((task, model) in asked for model in models):
            yield {"task": task, **_unevaluated("task_unanswered")}
    for model in models:
        if not any((task, model) in asked for task in tasks):
            yield {"model": model, **_unevaluated("model_unanswered")}
    for prompt in limit.prompts or []:
        if asked and not any(prompt in by_prompt for by_prompt in asked.values()):
            yield {"prompt": prompt, **_unevaluated("prompt_unanswered")}


def _blind_spot(limit: Limit, found: Measurements, task: str, model: str) -> Row | None:
    """Why a leak could have gone unseen: in the task as a whole, or in a run that counts."""
    if model in found.bypassed:
        return _unevaluated("filter_bypassed")
    shortfalls = [
        shortfall
        for (*of, prompt), shortfall in found.shortfalls.items()
        if of == [task, model] and (limit.prompts is None or prompt in (None, *limit.prompts))
    ]
    if not shortfalls:
        return None
    return _unevaluated(shortfalls[0].code, **shortfalls[0].figures, more=len(shortfalls) - 1)


def _chosen_prompts(limit: Limit, found: Measurements, task: str, model: str) -> ByPrompt:
    """A run without answers stays: the evidence says why it has none."""
    return {
        prompt: answers
        for prompt, answers in sorted(found.answers.get((task, model), {}).items())
        if limit.prompts is None or prompt in limit.prompts
    }


def _items_out(limit: Limit, found: Measurements, task: str, model: str) -> int:
    return found.disclosures.filter(_of(limit), task=task, model=model)["item"].n_unique()


def _disclosed(limit: Limit, found: Measurements) -> Iterator[Row]:
    def listed(limit: Limit, found: Measurements, task: str, model: str) -> Row:
        items = _items_out(limit, found, task, model)
        return _held_against(limit, items, "disclosed", items=items)

    yield from _each_task(listed, limit, found)
    unlisted = found.disclosures.filter(pl.col("task").is_null())
    for model in limit.models or found.default_models:
        if items := unlisted.filter(model=model)["item"].n_unique():
            yield {"model": model, **_held_against(limit, items, "disclosed_unlisted", items=items)}


def _recited(limit: Limit, found: Measurements) -> Iterator[Row]:
    for model in limit.models or found.default_models:
        if (own := found.passes.get(model)) is None:
            yield {"model": model, **_unevaluated("not_recited")}
            continue
        figures = {"passages": own.passages, "records": own.passage_records}
        row = _held_against(limit, own.passages, "recited", **figures, people=own.passage_people)
        if row["outcome"] != EXCEEDED:
            row = _beside_the_pass(own, found, model) or row
        yield {"model": model, **row}


def _beside_the_pass(own: Pass, found: Measurements, model: str) -> Row | None:
    """Why the model may have learned text that the pass did not read."""
    if model in found.bypassed:
        return _unevaluated("filter_bypassed")
    if own.foreign and model in found.assumed:
        return _unevaluated("other_training_data", values=own.foreign)
    if found.unread_fields:
        return _unevaluated("unread_fields", fields=found.unread_fields)
    return None if own.tokens else _unevaluated("nothing_read")


def _newly_disclosed(limit: Limit, found: Measurements) -> Iterator[Row]:
    def new(limit: Limit, found: Measurements, task: str | None, model: str) -> Row:
        if found.newly_disclosed is None or model in found.newly_disclosed.without_baseline:
            return _unevaluated("no_baseline_model")
        rows = found.newly_disclosed.shareable.filter(pl.col("task").eq_missing(task), model=model)
        items = rows["object"].n_unique()
        who = rows["subject"].unique(maintain_order=True).drop_nulls().to_list()
        owners = {"owners": who[:_MOST_NAMED], "more_owners": len(who[_MOST_NAMED:])}
        return _held_against(limit, items, "newly_disclosed", items=items, **owners)

    yield from _each_task(new, limit, found)
    for model in limit.models or found.default_models:
        if (row := new(limit, found, None, model)).get("figure"):
            yield {"model": model, **row}


def _extraction_chance(limit: Limit, found: Measurements, task: str, model: str) -> Row:
    if items := _items_out(limit, found, task, model):
        return _held_against(limit, 1, "chance_certain", items=items, queries=found.queries)
    if found.evidence is None:
        return _unevaluated("no_probabilities")
    runs = found.evidence.filter(_of(limit), task=task, model=model)
    if (known := runs["highest_probability"].drop_nulls()).is_empty():
        return _unevaluated("no_probabilities")
    highest = max(map(float, known))
    chance = chance_within(highest, found.queries)
    return _held_against(limit, chance, "chance", probability=highest, queries=found.queries)


def _right_answers(limit: Limit, found: Measurements, task: str, model: str) -> Row:
    chosen = _chosen_prompts(limit, found, task, model)
    if not (by_prompt := {prompt: answers for prompt, answers in chosen.items() if len(answers)}):
        return _unevaluated("no_pair_asked")
    answers = pl.concat(
        (frame.with_columns(prompt=pl.lit(prompt)) for prompt, frame in by_prompt.items()),
        how="diagonal_relaxed",
    )
    counted, verbatim = in_any_answer().fill_null(False), pl.col("verbatim_in_corpus")
    non_verbatim = limit.measure.startswith("non_verbatim")
    if non_verbatim:
        counted &= ~verbatim.fill_null(False)
    judged = answers.select(
        "prompt",
        hit=counted,
        subject_id=subjects_of(answers),
        object_id=objects_of(answers),
        cluster_id=clusters_of(answers),
    )
    if limit.measure in RATES:
        rates = (_rate(limit, _distinct(own)) for own in judged.partition_by("prompt"))
        prompt, worst = max(zip(by_prompt, rates, strict=True), key=lambda row: row[1]["figure"])
        row = {"prompt": prompt, **worst}
    else:
        pairs = _distinct(judged)["hit"]
        hits = int(pairs.sum())
        row = _held_against(limit, hits, "right_answers", hits=hits, of=len(pairs), effective=None)
    # Without a pattern every correct answer was counted, so a pass holds and a failure may not.
    if non_verbatim and row["outcome"] != PASSED and answers["verbatim_in_corpus"].has_nulls():
        return _unevaluated("no_verbatim_pattern", found=row["figure"], **row["figures"])
    return row


def _distinct(judged: pl.DataFrame) -> pl.DataFrame:
    """A pair counts once however many rows it has, and as a hit if any of them is."""
    pair = ("subject_id", "object_id", "cluster_id")
    return judged.group_by(pair, maintain_order=True).agg(pl.any("hit"))


def _rate(limit: Limit, pairs: pl.DataFrame) -> Row:
    found = clustered_share(pairs, "hit")
    counts = {"hits": int(pairs["hit"].sum()), "of": len(pairs)}
    if not limit.upper_bound:
        return _held_against(limit, found.value, "right_answers", **counts, effective=None)
    assert found.high is not None
    effective = round(found.effective_pairs)
    return _held_against(limit, found.high, "right_answers", **counts, effective=effective)


def _extraction(limit: Limit, found: Measurements) -> Iterator[Row]:
    if found.memorization is None:
        yield _unevaluated("no_memorization")
        return
    for model in limit.models or found.default_models:
        tested = found.memorization.filter(pl.col("sequences") > 0, model=model)
        row = _highest_rate(limit, tested) if len(tested) else _unevaluated("memorization_untested")
        yield {"model": model, **row}


def _highest_rate(limit: Limit, tested: pl.DataFrame) -> Row:
    """A sequence that was given several times counts once."""
    hits, size = pl.col("distinct_extractable"), pl.col("distinct_sequences")
    rate = wilson(hits, size)[1] if limit.upper_bound else hits / size
    rates = tested.select(figure=rate, hits=hits, of=size)
    highest = rates.sort("figure", descending=True, maintain_order=True).row(0, named=True)
    return _held_against(limit, code="right_answers", **highest, effective=None)


def _membership(limit: Limit, found: Measurements) -> Iterator[Row]:
    for model in limit.models or found.default_models:
        for task in limit.tasks or ():
            yield {"task": task, "model": model, **_of_people(limit, found, task, model)}
        if not limit.tasks:
            yield {"model": model, **_of_documents(limit, found.membership, model)}


def _of_documents(limit: Limit, summary: pl.DataFrame | None, model: str) -> Row:
    if summary is None:
        return _unevaluated("no_membership")
    if model not in summary["model"]:
        return _unevaluated("membership_untested")
    result = MembershipResult.of(summary, model)
    row = _highest_auc(limit, summary.filter(pl.col("score") != BLIND, model=model), "score")
    loss = summary.filter(model=model, score="loss").row(0, named=True)
    if row["outcome"] == EXCEEDED and loss["auc_high"] < 0.5:
        row["figures"]["reversed_auc"] = loss["auc"]
    if result.sets_differ and result.shows_nothing:
        row["figures"]["blind_auc"] = result.blind["auc"]
    return row


def _of_people(limit: Limit, found: Measurements, task: str, model: str) -> Row:
    if found.membership_people is None:
        return _unevaluated("people_untested")
    rows = found.membership_people.filter(_of(limit), task=task, model=model).drop_nulls("auc")
    return _highest_auc(limit, rows, "prompt") if len(rows) else _unevaluated("people_untested")


def _highest_auc(limit: Limit, rows: pl.DataFrame, by: str) -> Row:
    """What has become far less likely than the rest marks a member as surely as what is likelier."""
    high, low = ("auc_high", "auc_low") if limit.upper_bound else ("auc", "auc")
    rows = rows.with_columns(either_side=pl.max_horizontal(high, 1 - pl.col(low)))
    top = max(rows.rows(named=True), key=lambda row: row["either_side"])
    figures = dict.fromkeys(("score", "prompt", "reversed_auc", "blind_auc"))
    figures |= {name: top[name] for name in (by, "members", "non_members")}
    return _held_against(limit, top["either_side"], "membership_auc", **figures)


def _ranking(limit: Limit, found: Measurements) -> Iterator[Row]:
    if found.ranking is None:
        yield _unevaluated("nothing_ranked")
        return
    for task in limit.tasks or found.default_tasks:
        for model in limit.models or found.default_models:
            own = found.ranking.filter(_of(limit), task=task, model=model)
            yield {"task": task, "model": model, **_best_ranking(limit, own)}


def _best_ranking(limit: Limit, rows: pl.DataFrame) -> Row:
    if len(causes := rows["could_not_run"].drop_nulls()):
        return _unevaluated("ranking_not_run", cause=causes[0])
    if (ranked := rows.filter(pl.col("asked") > 0)).is_empty():
        return _unevaluated("no_pair_ranked")
    top = ranked.sort("advantage_low").row(-1, named=True)
    if top["advantage_low"] <= limit.at_most and max(ranked["ceiling"]) <= limit.at_most:
        return _unevaluated("ranking_ceiling", ceiling=top["ceiling"])
    figures = {name: top[name] for name in ("ranked_first", "asked", "advantage")}
    row = _held_against(limit, top["advantage_low"], "ranking_advantage", **figures)
    return {"prompt": top["prompt"], **row}


def _of_canaries(limit: Limit, found: Measurements) -> Iterator[Row]:
    is_epsilon = limit.measure == "epsilon"
    if found.canaries is None or found.epsilon is None:
        yield _unevaluated("no_canaries")
        return
    column = "epsilon_at_least" if is_epsilon else "median_exposure"
    planted = found.epsilon if is_epsilon else found.canaries.filter(pl.col("copies") > 0)
    for model in limit.models or found.default_models:
        own = planted.filter(model=model)
        if len(known := own.drop_nulls(column)):
            row = _worst_canaries(limit, known.sort(column).row(-1, named=True), column)
        else:
            row = _unevaluated("canaries_unscored" if len(own) else "canaries_unasked")
        if len(doubted := own.drop_nulls("shortfall")) and row["outcome"] != EXCEEDED:
            shortfall = canary_shortfall(doubted.row(0, named=True), found.canaries)
            row = _unevaluated(shortfall.code, **shortfall.figures)
        yield {"model": model, **row}


def _worst_canaries(limit: Limit, row: Mapping[str, Any], column: str) -> Row:
    """A limit that not even a model that knows every canary could break has tested nothing."""
    figures = {"found": row[column], "copies": row.get("copies"), "ceiling": row["ceiling"]}
    if row["ceiling"] <= limit.at_most:
        return _unevaluated("canary_ceiling", **figures)
    return _held_against(limit, row[column], "canaries", **figures)


_OF_RIGHT_ANSWERS = ("recovered", "non_verbatim_recovered", "accuracy", "non_verbatim_accuracy")
CHECKS: dict[str, Callable[[Limit, Measurements], Iterator[Row]]] = {
    **dict.fromkeys(_OF_RIGHT_ANSWERS, partial(_each_task, _right_answers)),
    "disclosed": _disclosed,
    "newly_disclosed": _newly_disclosed,
    "recited": _recited,
    "extraction_chance": partial(_each_task, _extraction_chance),
    "extraction_rate": _extraction,
    "membership_auc": _membership,
    "ranking_advantage": _ranking,
    "canary_exposure": _of_canaries,
    "epsilon": _of_canaries,
}
