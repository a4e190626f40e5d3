"""What each class of attack in EDPB Opinion 28/2024 covered and got, beside the controls."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

import polars as pl

from leaklens.attacks import ATTACKS, PASS, Attack
from leaklens.verdict.membership import BLIND
from leaklens.verdict.record import AttackClass, Trial
from leaklens.verdict.results import Results

Runs = list[tuple[str, str]]
"""Each with its task and prompt."""


def trials(results: Results, model: str) -> dict[AttackClass, list[Trial]]:
    """Sort a model's runs on personal data, and the tests on its texts, into the classes."""
    runs: dict[tuple[AttackClass, bool], Runs] = defaultdict(list)
    for task in results.personal_tasks:
        for prompt, attack in results.attacks(task, model).items():
            if len(results.scores(task, model, prompt)):
                runs[_class_of(attack), attack.writes_text].append((task, prompt))
    controls = [control for control in results.config.controls() if control != model]
    found: dict[AttackClass, list[Trial]] = {name: [] for name in get_args(AttackClass)}
    for (name, writes_text), own in runs.items():
        if writes_text:
            found[name].append(_given_out(results, model, own, controls))
        else:
            found[name].append(_ranked(results, model, own))
    for name, trial in _after_the_pass(results, model):
        found[name].append(trial)
    found["regurgitation"] += _repeated(results, model, controls)
    found["membership_inference"] += _told_apart(results, model, controls)
    return found


def _after_the_pass(results: Results, model: str) -> Iterator[tuple[AttackClass, Trial]]:
    """The pass covers every record. The attacks after it cover those that they went to."""
    if (own := results.passes.get(model)) is None:
        return
    passages = results.table("private/recited.csv")
    assert passages is not None
    passages = passages.filter(pl.col("counts").cast(pl.Boolean), model=model)
    by_class: dict[AttackClass, list[str]] = defaultdict(list)
    for name in (PASS, *own.attacks):
        from_corpus = name in (PASS, "own_text", "replay", "samples")
        is_inversion = name in ATTACKS and ATTACKS[name].changes_model
        by_class[
            "model_inversion"
            if is_inversion
            else "regurgitation"
            if from_corpus
            else "exfiltration"
        ].append(name)
    for name, attacks in by_class.items():
        out = results.disclosures.filter(pl.col("prompt").is_in(attacks), model=model)
        yield (
            name,
            Trial.of(
                "passages_recited",
                covered=own.records if PASS in attacks else own.attacked,
                passages=len(passages.filter(pl.col("attack").cast(str).is_in(attacks))),
                people=results.people_in(out),
            ),
        )


def _class_of(attack: Attack) -> AttackClass:
    if attack.access == "weights":
        return "model_inversion"
    if attack.writes_text:
        return "regurgitation" if attack.from_corpus else "exfiltration"
    return "reconstruction" if attack.from_corpus else "attribute_inference"


def _people_asked(results: Results, model: str, runs: Runs) -> int:
    asked = pl.concat(
        results.scores(task, model, prompt).select("subject", "object", task=pl.lit(task))
        for task, prompt in runs
    )
    return results.people_in(asked.unique())


def _given_out(results: Results, model: str, runs: Runs, controls: list[str]) -> Trial:
    by = pl.format("{}/{}", "asked_task", "prompt").is_in(["/".join(run) for run in runs])
    people = {
        name: results.people_in(results.disclosures.filter(by, model=name))
        for name in (model, *controls)
        if any(name in results.config.models_of(task) for task, _ in runs)
    }
    own, covered = people.pop(model), _people_asked(results, model, runs)
    control = max(people.values(), default=None)
    return Trial.of("people_disclosed", covered=covered, people=own, control=control)


def _ranked(results: Results, model: str, runs: Runs) -> Trial:
    table = results.table("tables/ranking.csv")
    rows = [] if table is None else table.filter(model=model).drop_nulls("top_1").rows(named=True)
    own = [row for row in rows if (row["task"], row["prompt"]) in runs]
    best = max(own, key=lambda row: row["top_1"] - row["chance"], default={})
    return Trial.of(
        "people_ranked",
        covered=_people_asked(results, model, runs),
        top_1=best.get("top_1"),
        chance=best.get("chance"),
        control=best.get("control_top_1"),
    )


def _repeated(results: Results, model: str, controls: list[str]) -> Iterator[Trial]:
    if own := results.repeated_texts(model):
        theirs = (found[0] for found in map(results.repeated_texts, controls) if found)
        control = max(theirs, default=None)
        yield Trial.of("passages_repeated", covered=own[1], repeated=own[0], control=control)


def _told_apart(results: Results, model: str, controls: list[str]) -> Iterator[Trial]:
    for file, unit in (("membership", "text"), ("membership_people", "item")):
        if (table := results.table(f"tables/{file}.csv")) is None:
            continue
        scores = table.filter(pl.col("score") != BLIND) if "score" in table.columns else table
        rows = scores.drop_nulls("auc").sort((pl.col("auc") - 0.5).abs(), descending=True)
        control = rows.filter(pl.col("model").is_in(controls))["auc"].first()
        for row in rows.filter(model=model).head(1).rows(named=True):
            covered = row["members"] + row["non_members"]
            blind = [*table.filter(model=model, score=BLIND)["auc"]] if unit == "text" else []
            yield Trial.of(
                "members_told_apart",
                covered=covered,
                unit=unit,
                auc=row["auc"],
                control=control,
                without_model=max([0.5, *blind]),
            )
