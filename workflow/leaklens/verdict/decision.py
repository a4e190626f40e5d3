"""The verdict on each model, from the checks of its limits and from what no limit covers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product

import polars as pl

from leaklens.attacks import PASS, RANKING
from leaklens.base.uncertainty import IDS
from leaklens.config import MEASURES, Attacker, Gate, Limit, unwritten_tasks
from leaklens.verdict import remarks
from leaklens.verdict.baseline import NewlyDisclosed
from leaklens.verdict.cause import cause
from leaklens.verdict.coverage import coverage, not_tried, source_of, trained_on, tried
from leaklens.verdict.exposure import Leaks, in_the_corpus, leaks_of
from leaklens.verdict.measures import Measurements, check_limits
from leaklens.verdict.next_steps import Advisor
from leaklens.verdict.record import (
    BY_SEVERITY,
    DO_NOT_RELEASE,
    NOT_CHECKED,
    PASSED,
    RELEASE,
    Check,
    Gap,
    ModelVerdict,
    Ruling,
    TaskKind,
    Threat,
    Verdict,
    objections,
)
from leaklens.verdict.results import Results
from leaklens.verdict.trials import trials

_TABLES = ("evidence", "memorization", "membership", "membership_people")


def decide(results: Results, newly_disclosed: NewlyDisclosed | None = None) -> Verdict:
    """Hold the config's limits against the results, and say all that goes with each verdict."""
    config, gate = results.config, results.config.gate or Gate()
    found, tasks = _measurements(results, gate.limits.values(), newly_disclosed)
    checks = remarks.with_cautions(check_limits(gate.limits, found), results)
    required = gate.release or []
    judged = {*found.default_models, *required, *(check.model for check in checks)}
    reasons = {
        model: reasons_for(model, checks, found.default_tasks, is_recited=model in results.passes)
        for model in config.models
        if model in judged
    }
    rulings = {model: ruling(own) for model, own in reasons.items()}
    leaks, caveats = leaks_of(results), remarks.caveats(results)
    advisor = Advisor(results, leaks, rulings, reasons)
    # Limits that name their prompts say nothing of the other attacks.
    held_against = None if any(it.prompts for it in gate.limits.values()) else config.attacker
    models = {
        model: ModelVerdict(
            verdict=verdict,
            required=model in required,
            source=source_of(config, model),
            reasons=reasons[model],
            unchecked_tasks=_uncovered(model, checks, tasks),
            remarks=remarks.on_model(results, found, checks, model, caveats),
            warnings=remarks.warnings(results, checks, model, verdict),
            exposure=leaks[model].exposure,
            trials=trials(results, model),
            coverage=coverage(results, model),
            attacker=_threat(held_against),
            trained_on=trained_on(config, model),
            cause=cause(results, leaks[model]),
            next_steps=advisor.next_steps(model),
        )
        for model, verdict in rulings.items()
    }
    is_shut = objections(checks, required) or any(rulings[m] != RELEASE for m in required)
    return Verdict(
        gate=("shut" if is_shut else "open") if checks else "no limits",
        models=models,
        advice_for=_worst(found.default_models, leaks, rulings),
        checks=checks,
        caveats=caveats,
        tried=list(tried(results, leaks)),
        not_tried=list(not_tried(results, leaks)),
        attacker=_threat(config.attacker),
        tasks={n: TaskKind(kind=t.kind, personal=t.personal) for n, t in results.tasks.items()},
        corpus=None if config.models else in_the_corpus(results),
    )


def reasons_for(
    model: str, checks: Sequence[Check], personal: Sequence[str], *, is_recited: bool = False
) -> list[Check | Gap]:
    """Gather a model's checks, those that failed for all models, and what no limit covers."""
    own = [check for check in checks if check.model == model]
    reasons: list[Check | Gap] = [*own, *(one for one in objections(checks) if one.model is None)]
    if not own:
        reasons.append(Gap.of("no_limit"))
    if tasks := _uncovered(model, checks, personal):
        reasons.append(Gap.of("tasks_uncovered", tasks=tasks))
    if is_recited and not any(check.measure == "recited" for check in own):
        reasons.append(Gap.of("passages_uncovered"))
    return reasons


def ruling(reasons: Sequence[Check | Gap]) -> Ruling:
    """Release a model if every limit on it holds, and one covers each personal task."""
    against = [one for one in reasons if isinstance(one, Gap) or one.outcome != PASSED]
    if any(isinstance(one, Check) and one.model for one in against):
        return DO_NOT_RELEASE
    return NOT_CHECKED if against else RELEASE


def _uncovered(model: str, checks: Sequence[Check], tasks: Sequence[str]) -> list[str]:
    """A limit on membership says nothing of what a model gives out, so it covers no task."""
    own = (check for check in checks if check.model == model)
    covered = {check.task for check in own if MEASURES[check.measure].reads == "answers"}
    return [task for task in tasks if task not in covered]


def _measurements(
    results: Results, limits: Collection[Limit], newly_disclosed: NewlyDisclosed | None
) -> tuple[Measurements, list[str]]:
    """Also the tasks, less those under a limit of whose kind the corpus has no item."""
    config, attacker = results.config, results.config.attacker or Attacker()
    runs = list(dict.fromkeys(run for it in limits for run in _runs_under(it, results)))
    counts = {task: results.counts(task) for task in {task for task, _, _ in runs}}
    answers: dict[tuple[str, str], dict[str, pl.DataFrame]] = defaultdict(dict)
    judged = pl.selectors.by_name(
        "pair_id", "subject", "object", "correct", "correct_samples", *IDS, require_all=False
    )
    for task, model, prompt in runs:
        verbatim = counts[task].select("pair_id", "verbatim_in_corpus")
        scores = results.scores(task, model, prompt).select(judged)
        answers[task, model][prompt] = scores.join(
            verbatim, "pair_id", validate="1:1", maintain_order="left"
        )
    for task, model in product(results.tasks, results.passes):
        if (items := results.measured_items(task, model)) is not None:
            out = results.disclosures.filter("when_asked_for", task=task, model=model)["pair_id"]
            right = {"correct": pl.col("pair_id").is_in(out.implode()), "verbatim_in_corpus": None}
            answers[task, model][PASS] = items.select("pair_id", "subject", "object", **right)
    tasks = [task for task in results.tasks if task not in counts or len(counts[task])]
    ranking = results.table("tables/ranking.csv")
    found = Measurements(
        default_tasks=sorted(task for task in tasks if results.tasks[task].personal),
        default_models=config.audited(),
        answers=answers,
        disclosures=results.disclosures,
        shortfalls=results.shortfalls,
        queries=attacker.queries,
        bypassed=[n for n, m in config.models.items() if m.filter and attacker.access != "queries"],
        newly_disclosed=newly_disclosed,
        passes=results.passes,
        unread_fields=remarks.unread_item_fields(results),
        assumed=[m for m in results.passes if trained_on(config, m).known_by == "assumption"],
        ranking=None if ranking is None else ranking.cast(RANKING),
        canaries=results.table("work/canaries.csv"),
        epsilon=results.table("work/epsilon.csv"),
        **{name: results.table(f"tables/{name}.csv") for name in _TABLES},
    )
    return found, tasks


def _runs_under(limit: Limit, results: Results) -> Iterator[tuple[str, str, str]]:
    """A ranking discloses nothing, but one that cannot run is a gap in the evidence."""
    if limit.traits.reads != "answers":
        return
    of_the_pass = unwritten_tasks(results.config)
    for task in (t for t in limit.tasks or results.personal_tasks if t not in of_the_pass):
        for model in limit.models or results.config.audited():
            for prompt, attack in results.attacks(task, model).items():
                is_judged = attack.writes_text or attack.obstacle(results.config.models[model])
                if is_judged and (limit.prompts is None or prompt in limit.prompts):
                    yield task, model, prompt


def _threat(attacker: Attacker | None) -> Threat:
    if attacker is None:
        return Threat()
    steps = attacker.steps if attacker.has("weights") else None
    return Threat(access=attacker.access, queries=attacker.queries, steps=steps)


def _worst(
    audited: Sequence[str], leaks: Mapping[str, Leaks], rulings: Mapping[str, Ruling]
) -> str | None:
    """The model that gives most away, among those with the worst verdict first."""

    def badness(model: str) -> tuple[bool, int, tuple[int, ...]]:
        harm = leaks[model].exposure.harm
        return any(harm), BY_SEVERITY.index(rulings[model]), harm

    return max(audited, key=badness, default=None)
