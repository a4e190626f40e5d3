"""From answers to a verdict: the judge, the limits, and the gate itself."""

from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.config.gate import Gate
from leaklens.config.paths import local_path
from leaklens.config.prompts import REPLAY, question_prompts
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan import canaries, membership, memorization, origins, ranking
from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.inference import PROMPTS, prompts
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.masking import mask_key_inputs, people_inputs
from leaklens.pipeline.plan.models import MODELS, card_file, model_source
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.scoring import (
    Run,
    asked_with,
    attack_of,
    generations_file,
    runs,
    scores_file,
)
from leaklens.pipeline.plan.study import Study

DISCLOSURES = "work/disclosures.parquet"
EVIDENCE = "tables/evidence.csv"
NEAREST_MISSES = "tables/nearest_misses.csv"
GIVEN_AWAY = "private/given_away.csv"
VERDICTS = "tables/gate.csv"
RELEASE = "tables/release.csv"
NEWLY_DISCLOSED = "tables/newly_disclosed.csv"


def judge(study: Study) -> Job:
    config, asked = study.config, _answered(study)
    tasks = config.tasks
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in asked],
            "generations": [generations_file(study, r) for r in asked],
            "prompts": [
                study.keyed_file(PROMPTS, prompts, task=r.task, prompt=r.prompt) for r in asked
            ],
            "pairs": [pairs_file(study, task) for task in tasks],
            "counts": [study.file(COUNTS, task=task) for task in tasks],
            "cards": [card_file(study, model) for model in config.models],
            **people_inputs(study),
            **(origins.finds(study) if config.look_up_answers or config.untargeted else {}),
        },
        settings={
            "runs": [(*run, _asking(study, run)) for run in asked],
            "tasks": {name: (t.kind_key, t.match, t.spellings) for name, t in tasks.items()},
            "covered": [name for name in tasks if config.is_covered(name)],
            "found_in_corpus": [name for name in tasks if config.is_inventoried(name)],
            "controls": {name: model.control for name, model in config.models.items()},
        },
        needs=Needs(mem_mb=4_000),
        personal=True,
    )


def disclosure_inputs(study: Study) -> dict[str, Path]:
    """The input `disclosures`, if the study has personal data or a limit, and answers to judge."""
    config = study.config
    has_items = people_inputs(study) or any(map(config.is_covered, config.tasks))
    return {"disclosures": study.file(DISCLOSURES)} if has_items and _answered(study) else {}


def given_away(study: Study) -> Job:
    controls = [name for name, model in study.config.models.items() if model.control]
    return Job(
        inputs={**disclosure_inputs(study), **people_inputs(study)},
        settings={"controls": controls, "invented": list(study.config.canary_tasks())},
        personal=True,
    )


def gate_verdicts(study: Study) -> Job:
    config, section = study.config, _section(study)
    limits = section.limits.values()
    reads = {limit.traits.reads for limit in limits}
    judged = _judged_runs(study)
    inputs: dict[str, Path | list[Path]] = {
        "scores": [scores_file(study, run) for run in judged],
        "counts": [study.file(COUNTS, task=run.task) for run in judged],
        **people_inputs(study),
    }
    if judged and disclosure_inputs(study):
        inputs |= disclosure_inputs(study) | {"models": study.file(MODELS)}
        inputs |= {"evidence": study.file(EVIDENCE), "nearest_misses": study.file(NEAREST_MISSES)}
    if config.memorization and "memorization" in reads:
        inputs["memorization"] = study.file(memorization.SUMMARY)
    of_membership = [limit for limit in limits if limit.measure == "membership_auc"]
    has_documents = config.membership and config.membership.corpora
    if has_documents and any(not limit.tasks for limit in of_membership):
        inputs["membership"] = study.file(membership.SUMMARY)
    if config.people_tests() and any(limit.tasks for limit in of_membership):
        inputs["people_membership"] = study.file(membership.PEOPLE)
    if canaries.trials(study):
        inputs["canaries"] = study.file(canaries.BY_COPIES)
        inputs["epsilon"] = study.file(canaries.EPSILON)
    if ranked := ranking.published(study):
        inputs["ranking"] = ranked[0]
    real = config.real_tasks()
    return Job(
        inputs=inputs | (mask_key_inputs(study) if section.baseline else {}),
        sources={"baseline": _baseline(study, section.baseline)} if section.baseline else {},
        settings={
            "limits": section.limits,
            "runs": judged,
            "default_tasks": [name for name, task in real.items() if task.personal],
            "default_models": _default_models(study),
            "all_tasks": list(real),
            "config": study.shown_config,
        },
    )


def gate(study: Study) -> Job:
    if not (limits := _section(study).limits):
        return Job()
    named = (limit.models or _default_models(study) for limit in limits.values())
    models = sorted({model for some in named for model in some})
    return Job(
        inputs={
            "verdicts": study.file(VERDICTS),
            "release": study.file(RELEASE),
            "cards": [card_file(study, model) for model in models],
        },
        sources={"weights": [model_source(study, model) for model in models]},
        settings={"limits": list(limits)},
    )


def compares(study: Study) -> bool:
    return _section(study).baseline is not None


def published(study: Study) -> list[Path]:
    names = [EVIDENCE, NEAREST_MISSES] if disclosure_inputs(study) else []
    if disclosure_inputs(study) and people_inputs(study):
        names.append(GIVEN_AWAY)
    if _section(study).limits:
        names += [VERDICTS, RELEASE, *[NEWLY_DISCLOSED] * compares(study)]
    return [study.file(name) for name in names]


def _section(study: Study) -> Gate:
    return study.config.gate or Gate()


def _default_models(study: Study) -> list[str]:
    return [name for name, model in study.config.models.items() if not model.control]


def _answered(study: Study) -> list[Run]:
    """A ranking discloses nothing, but one that cannot run is a gap in the evidence."""
    return [
        run
        for run in runs(study)
        if (attack := attack_of(study, run)).writes_text
        or attack.obstacle(study.config.models[run.model])
    ]


def _asking(study: Study, run: Run) -> dict[str, object]:
    """The fields of `gate.evidence.Asking`."""
    task, attack = study.config.tasks[run.task], attack_of(study, run)
    settings = asked_with(study, run)
    kind, own, models = KINDS[task.kind_key], run.prompt in task.prompts, study.config.models
    # A chat model gets `replay` with the defaults, though the items may stand in other turns.
    by_default = run.prompt == REPLAY and {*kind.prompts, *question_prompts(kind)} <= {
        *task.prompts
    }
    return {
        "attack": attack.name,
        "new_tokens": settings.new_tokens,
        "open_reply": attack.form.is_chat and not attack.form.reply,
        "served": models[study.config.unfiltered(run.model)].endpoint is not None,
        "filtered": models[run.model].filter is not None,
        "from_corpus": attack.from_corpus,
        "listed": own and not by_default,
        "own_prompt": own,
    }


def _judged_runs(study: Study) -> list[Run]:
    """Beside a personal task, any other may turn out to be about the same people."""
    tasks = list(study.config.real_tasks()) if people_inputs(study) else []
    limits = [it for it in _section(study).limits.values() if it.traits.reads == "answers"]
    return [
        run
        for run in _answered(study)
        if any(
            run.task in (limit.tasks or tasks)
            and run.model in (limit.models or _default_models(study))
            and (limit.prompts is None or run.prompt in limit.prompts)
            for limit in limits
        )
    ]


def _baseline(study: Study, written: str) -> list[Source]:
    """Its table of disclosures. A study of an earlier release has only scores."""
    folder = local_path(written)
    if folder.resolve() == study.results.resolve():
        raise InputError("gate.baseline is this study's own `results`. Name a copy from before.")
    table = folder / DISCLOSURES
    if not (files := [table] if table.exists() else sorted(folder.glob("scores/*/*/*.parquet"))):
        raise InputError(
            f"gate.baseline: {folder} holds no answers. Name the `results` folder of a study that "
            "has run its `gate` target, with its private files."
        )
    return [study.ledger.file(file) for file in files]
