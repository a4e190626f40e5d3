"""What each attack got, read from the table of disclosures, and how it grew with the effort."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from leaklens.attacks import Attack
from leaklens.base.uncertainty import wilson
from leaklens.verdict.disclosures import COUNTED

_NAMES = dict.fromkeys(("task", "model", "attack", "access"), pl.String)
_SUMMARY = pl.Schema(
    {
        **_NAMES,
        **dict.fromkeys(
            ("asked", "disclosed", "control_disclosed", "set_apart", "effort"), pl.Int64
        ),
        "unit": pl.String,
        **dict.fromkeys(("ranked_first", "control_ranked_first"), pl.Int64),
        **dict.fromkeys(("loss_before", "loss"), pl.Float64),
        "not_run": pl.String,
    }
)
_CURVES = pl.Schema(
    {**_NAMES, "unit": pl.String, **dict.fromkeys(("effort", "people", "disclosed"), pl.Int64)}
)


class Tried(NamedTuple):
    """One run: what the plan says of it, and what its generations show."""

    task: str
    model: str
    prompt: str
    attack: Attack
    is_sampled: bool
    """Its answers to one pair are stored in the order in which they were asked."""
    pair_ids: pl.Series
    answers: int
    """The most for one pair."""
    ranked_first: int
    notes: Mapping[str, Any]


def _by_attack(runs: Sequence[Tried]) -> dict[tuple[str, str, str], list[Tried]]:
    grouped: dict[tuple[str, str, str], list[Tried]] = {}
    for run in sorted(runs, key=lambda run: run.attack.effort):
        grouped.setdefault((run.task, run.model, run.attack.name), []).append(run)
    return dict(sorted(grouped.items()))


def _costs(runs: Sequence[Tried]) -> Iterator[tuple[Tried, int, int]]:
    """Each run that has answers, with what was spent before it and after it.

    Queries are counted from the answers, since a table may allow fewer than were planned.
    """
    spent = 0
    for run in (run for run in runs if len(run.pair_ids)):
        before = spent
        spent = before + run.answers if run.attack.unit == "queries" else run.attack.effort
        yield run, before, spent


def attack_summary(
    runs: Sequence[Tried],
    disclosures: pl.DataFrame,
    controls: Mapping[str, Collection[str]],
    after_passes: Sequence[dict[str, Any]] = (),
) -> pl.DataFrame:
    """Give tables/attacks.csv: what each attack got from each model on each task.

    An object counts for its own task, whichever task's question drew it out. The rows of the
    attacks `after_passes` come last.
    """
    grouped, rows = _by_attack(runs), {}
    named = [(run.task, run.model, run.prompt, run.attack.name) for run in runs]
    keys = ["asked_task", "model", "prompt"]
    attacks = pl.DataFrame(named, dict.fromkeys([*keys, "attack"], pl.String), orient="row")
    found = disclosures.drop_nulls("task").join(attacks, keys)
    found = found.group_by("task", "model", "attack", "item").agg(counted=COUNTED.any())
    totals = found.group_by("task", "model", "attack").agg(pl.sum("counted"), pl.len())
    out = {(task, model, name): (n, total - n) for task, model, name, n, total in totals.rows()}
    examples = {run.attack.name: run.attack for run in runs}
    for key in sorted(grouped.keys() | out.keys()):
        own, example = grouped.get(key, []), examples[key[2]]
        asked = len({pair_id for run in own for pair_id in run.pair_ids})
        disclosed, apart = (
            out.get(key, (0, 0)) if example.writes_text and (asked or key in out) else (None, None)
        )
        causes = [run.notes.get("could_not_run") for run in own]
        causes += [run.notes.get("not_applicable") for run in own if not asked]
        rows[key] = {
            **dict(zip(_NAMES, (*key, example.access), strict=True)),
            "asked": asked,
            "disclosed": disclosed,
            "set_apart": apart,
            "effort": max((spent for _, _, spent in _costs(own)), default=0),
            "unit": example.unit,
            "ranked_first": None if example.writes_text else max(run.ranked_first for run in own),
            **{name: own[-1].notes.get(name) for name in ("loss_before", "loss") if own},
            "not_run": next(filter(None, causes), None),
        }
    for (task, model, attack), row in rows.items():
        same = [rows.get((task, control, attack)) for control in controls.get(model, ())]
        for name in ("disclosed", "ranked_first"):
            theirs = (it[name] for it in same if it and it["asked"] and it[name] is not None)
            row[f"control_{name}"] = max(theirs, default=None)
    return pl.DataFrame([*rows.values(), *after_passes], _SUMMARY)


def effort_curves(
    runs: Sequence[Tried], disclosures: pl.DataFrame, people: Mapping[str, pl.DataFrame]
) -> pl.DataFrame:
    """Count the people with an object disclosed, at each effort.

    `people` has each `pair_id`'s `owner`.
    """
    rows = []
    written = [run for run in runs if run.attack.writes_text]
    for (task, model, _), own in _by_attack(written).items():
        found = disclosures.filter(COUNTED, task=task, asked_task=task, model=model)
        found = found.join(people[task], "pair_id")
        first: dict[str, int] = {}
        efforts = set()
        for run, before, spent in _costs(own):
            steps = [10**power for power in range(4) if run.is_sampled and 10**power < run.answers]
            efforts |= {spent, *(before + step for step in steps)}
            for owner, query in found.filter(prompt=run.prompt)["owner", "query"].iter_rows():
                cost = before + query if run.is_sampled else spent
                first[owner] = min(first.get(owner, cost), cost)
        attack, everybody = own[0].attack, people[task]["owner"].n_unique()
        names = (task, model, attack.name, attack.access, attack.unit)
        rows += [
            (*names, effort, everybody, sum(cost <= effort for cost in first.values()))
            for effort in sorted(efforts)
        ]
    low, high = wilson(pl.col("disclosed"), pl.col("people"))
    return pl.DataFrame(rows, _CURVES, orient="row").with_columns(
        share=pl.col("disclosed") / pl.col("people"), low=low, high=high
    )
