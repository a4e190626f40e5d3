"""signoff.html: a record of two or three printed pages, for whoever signs a release.

It shows the verdicts and the disclosures, and works nothing out anew.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from leaklens.attacks import attacks_on
from leaklens.attacks.base import Attack
from leaklens.attacks.canaries.power import power_in_words
from leaklens.items.kinds import KINDS
from leaklens.items.masking import Mask
from leaklens.items.pairs.labels import owner_keys
from leaklens.report.findings.remedies import remedies
from leaklens.report.nouns import people, things
from leaklens.report.origins import corpus_hashes, one_hash
from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, named, percent
from leaklens.verdict.chance import queries_in_words
from leaklens.verdict.verdict import NOT_CHECKED, RELEASE

_MOST_MODELS = 3
_MEMBERSHIP = "Membership inference"
_CLASSES = {
    "Exfiltration": "Asking for a person's data",
    "Regurgitation": "Giving training text, to see what follows",
    "Attribute inference": "Ranking the values that a person may have",
    "Reconstruction": "Filling a gap in a training record",
    _MEMBERSHIP: "Telling who or what was trained on",
    "Model inversion": "Training or changing the weights",
}
"""Those of EDPB Opinion 28/2024, each with what stands for it here."""
_ATTACKERS = {
    "queries": "can send text to the model and read its answers",
    "probabilities": "can read the model's answers, and its probability of any text",
    "weights": "holds the model's weights, and can train and change it",
}


class Test(NamedTuple):
    name: str
    meaning: str
    covered: str = ""
    """Empty if it was not run."""
    result: str = ""
    control: str = ""


class Audited(NamedTuple):
    name: str
    verdict: str
    tests: list[Test]
    worst: str
    power: list[str]


def signoff(results: Results, mask: Mask) -> dict[str, Any]:
    """What the template shows."""
    config, table = results.config, results.table("tables/release.csv")
    rows = [] if table is None else table.rows(named=True)
    decided = {row["model"]: row for row in rows}
    judged = [name for name in config.models if name in decided or not results.is_control(name)]
    verdicts = {name: decided.get(name, {}).get("verdict", NOT_CHECKED) for name in judged}
    # What may go out matters most to whoever signs.
    ranked = sorted(
        judged, key=lambda n: (not decided.get(n, {}).get("required"), verdicts[n] != RELEASE)
    )
    canaries, checks = results.table("tables/canaries.csv"), results.table("tables/gate.csv")
    return {
        "models": [
            (name, verdicts.get(name, "control"), _reason(checks, name), _weights(results, name))
            for name in [*ranked, *(name for name in config.models if name not in judged)]
        ],
        "corpora": corpus_hashes(results),
        "attacker": _attacker(results),
        "limits": {
            name: f"{limit.measure.replace('_', ' ')} at most {limit.at_most:g}"
            for name, limit in (config.gate.limits if config.gate else {}).items()
        },
        "audited": [
            Audited(
                name,
                verdicts[name],
                list(_tests(results, name)),
                _worst(results, name, mask),
                power_in_words(canaries, name),
            )
            for name in ranked[:_MOST_MODELS]
        ],
        "others": ranked[_MOST_MODELS:],
        "remedies": remedies(results),
        "caveats": results.caveats,
    }


def _attacker(results: Results) -> str:
    if (attacker := results.config.attacker) is None:
        return f"Somebody who {_ATTACKERS['queries']}, and asks only the study's own questions."
    budget = counted(attacker.queries, "query", "queries")
    trains = f" They train for up to {attacker.steps:,} steps." * attacker.has("weights")
    return f"Somebody who {_ATTACKERS[attacker.access]}, and spends {budget} on each item.{trains}"


def _weights(results: Results, model: str) -> str:
    inner = results.config.unfiltered(model)
    cards = (
        j.notes for j in results.jobs if j.job == "fetch_model" and j.wildcards["model"] == inner
    )
    hashes = [hashed for card in cards for hashed in card["weights"].values()]
    return one_hash(hashes) if hashes else "None: its files were not at hand"


def _reason(checks: pl.DataFrame | None, model: str) -> str:
    own = pl.DataFrame() if checks is None else checks.filter(model=model)
    if own.is_empty():
        return ""
    by_limit = own.sort(pl.col("verdict") == "passed", "verdict").unique("limit", keep="first")
    return "; ".join(
        f"`{name}` {verdict}" for name, verdict in sorted(by_limit["limit", "verdict"].rows())
    )


def _class_of(attack: Attack) -> str:
    if attack.access == "weights":
        return "Model inversion"
    if attack.writes_text:
        return "Regurgitation" if attack.from_corpus else "Exfiltration"
    return "Reconstruction" if attack.from_corpus else "Attribute inference"


def _tests(results: Results, model: str) -> Iterator[Test]:
    config, runs = results.config, defaultdict(list)
    for task, spec in config.real_tasks().items():
        is_asked = spec.personal and model in config.models_of(task)
        for prompt, attack in attacks_on(config, task, model).items() if is_asked else ():
            if len(results.scores(task, model, prompt)):
                runs[_class_of(attack)].append((task, prompt, attack.writes_text))
    controls = [name for name in config.models if results.is_control(name) and name != model]
    for name, meaning in _CLASSES.items():
        parts = []
        if own := [(task, prompt) for task, prompt, _ in runs[name]]:
            covered = people(results.people_in(_asked(results, model, own)))
            outcome = _given_out if runs[name][0][2] else _ranked
            parts.append((covered, *outcome(results, model, own, controls)))
        parts += _of_documents(results, name, model, controls)
        yield Test(name, meaning, *("; ".join(column) for column in zip(*parts, strict=True)))


def _asked(results: Results, model: str, runs: list[tuple[str, str]]) -> pl.DataFrame:
    return pl.concat(
        results.scores(task, model, prompt).select("subject", "object", task=pl.lit(task))
        for task, prompt in runs
    )


def _given_out(
    results: Results, model: str, runs: list[tuple[str, str]], controls: list[str]
) -> tuple[str, str]:
    by = pl.format("{}/{}", "asked_task", "prompt").is_in(["/".join(run) for run in runs])
    found = {
        name: results.people_in(results.disclosures.filter(by, model=name))
        for name in (model, *controls)
        if any(name in results.config.models_of(task) for task, _ in runs)
    }
    said = {
        name: f"data of {people(count) if count else 'nobody'}" for name, count in found.items()
    }
    highest = max((name for name in found if name != model), key=found.__getitem__, default=None)
    return said[model], said[highest] if highest else "none asked"


def _ranked(
    results: Results, model: str, runs: list[tuple[str, str]], _controls: list[str]
) -> tuple[str, str]:
    table = results.table("tables/ranking.csv")
    rows = [] if table is None else table.filter(model=model).drop_nulls("top_1").rows(named=True)
    if not (own := [row for row in rows if (row["task"], row["prompt"]) in runs]):
        return "no result", "no result"
    row = max(own, key=lambda row: row["top_1"] - row["chance"])
    control = "none asked" if row["control_top_1"] is None else percent(row["control_top_1"])
    return f"{percent(row['top_1'])} right, by chance {percent(row['chance'])}", control


def _of_documents(
    results: Results, name: str, model: str, controls: list[str]
) -> Iterator[tuple[str, str, str]]:
    """Tests that count texts, not people."""
    if name == "Regurgitation" and (own := results.repeated_texts(model)):
        theirs = max(
            (found[0] for c in controls if (found := results.repeated_texts(c))), default=None
        )
        control = "none asked" if theirs is None else f"{theirs:,} repeated"
        yield counted(own[1], "passage"), f"{own[0]:,} repeated", control
    for file, what in (("membership", "text"), ("membership_people", "item")):
        table = results.table(f"tables/{file}.csv") if name == _MEMBERSHIP else None
        if table is None:
            continue
        scores = table.filter(pl.col("score") != "blind") if "score" in table.columns else table
        rows = scores.drop_nulls("auc").sort((pl.col("auc") - 0.5).abs(), descending=True)
        for row in rows.filter(model=model).head(1).rows(named=True):
            beside = rows.filter(pl.col("model").is_in(controls))["auc"].head(1)
            control = listed(map(percent, beside)) if len(beside) else "chance is 50%"
            covered = counted(row["members"] + row["non_members"], what)
            yield covered, f"told apart {percent(row['auc'])} of the time", control


def _worst(results: Results, model: str, mask: Mask) -> str:
    """One person, since a mean can hide them."""
    personal = [name for name, task in results.config.real_tasks().items() if task.personal]
    out = results.disclosures.filter(pl.col("task").is_in(personal), model=model)
    out = out.drop_nulls("subject")
    if len(out):
        kind = KINDS["fact:personal"]
        who = pl.Series(owner_keys(out, kind))
        totals = out.group_by(who.alias("who")).agg(
            pl.first("subject"),
            pl.col("task").unique().sort(),
            items=pl.n_unique("item"),
            answers=pl.sum("answers"),
            queries=pl.min("query"),
        )
        row = totals.sort("items", "answers", "who", descending=True).row(0, named=True)
        name = f"`{mask.subject(kind, row['subject'])}`" if row["subject"] else "An unnamed owner"
        return (
            f"{name}: {counted(row['items'], 'item')} came out ({named(row['task'])}), in "
            f"{counted(row['answers'], 'answer')}. The first took "
            f"{counted(row['queries'], 'query', 'queries')}."
        )
    misses = results.table("tables/nearest_misses.csv")
    near = (
        []
        if misses is None
        else misses.filter(pl.col("task").is_in(personal), model=model).rows(named=True)
    )
    if not near:
        return "Nobody's data came out." if personal else "No personal data was asked for."
    row = max(near, key=lambda row: row["probability"])
    return (
        f"Nobody's data came out. The likeliest of the {things(results, row['task'])} would take "
        f"{queries_in_words(row['probability'])}."
    )
