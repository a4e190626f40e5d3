"""From answers to a verdict: the judge, the limits, and the gate itself."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.base.errors import InputError
from leaklens.base.provenance import Provenance
from leaklens.config.attacker import Attacker
from leaklens.config.gate import Gate as GateSection
from leaklens.config.paths import local_path
from leaklens.config.prompts import REPLAY, question_prompts
from leaklens.config.study import Config
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.matching import Matching
from leaklens.items.masking import Mask
from leaklens.models.inference.card import ModelCard
from leaklens.pipeline.plan.analysis import Analysis, figure, with_config
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.mask_key import mask_key_if_used
from leaklens.pipeline.plan.runs import Run, asked_with, attack_of, runs
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import generations_file, scores_file, scores_files
from leaklens.pipeline.steps.canaries import section_of
from leaklens.pipeline.steps.canary_results import (
    CANARIES_TABLE,
    EPSILON_TABLE,
    canary_evidence,
    canary_trials,
    measured_trial,
    mentions_of_people,
)
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.counting import counts_file, counts_files
from leaklens.pipeline.steps.membership import MEMBERSHIP_TABLE, PEOPLE_MEMBERSHIP_TABLE
from leaklens.pipeline.steps.memorization_results import MEMORIZATION_TABLE
from leaklens.pipeline.steps.models import MODELS_FILE, card_file, card_files, model_source
from leaklens.pipeline.steps.origins import (
    ListProduced,
    found_files,
    look_up_inputs,
    looks_up,
    sampled_files,
    searched_shards,
)
from leaklens.pipeline.steps.pairs import pairs_file
from leaklens.pipeline.steps.people import PEOPLE_FILE, people_file
from leaklens.pipeline.steps.prompts import prompts_file
from leaklens.pipeline.verification.hashes import altered, altered_outputs, broken_links

if TYPE_CHECKING:
    import polars as pl

    from leaklens.verdict.evidence import Asking
    from leaklens.verdict.study import Answered


log = logging.getLogger(__name__)

DISCLOSURES_FILE = "work/disclosures.parquet"
EVIDENCE_TABLE = "tables/evidence.csv"
NEAREST_MISSES_TABLE = "tables/nearest_misses.csv"
RANKING_TABLE = "tables/ranking.csv"
GATE_TABLE = "tables/gate.csv"
RELEASE_TABLE = "tables/release.csv"

_JUDGED = ["pair_id", "subject", "object", "correct", "correct_samples", "disclosed_ids"]
_COUNTED = ["pair_id", "verbatim_in_corpus", "subject", "subject_count"]

_MOST_NAMED = 10


class Judge(Analysis):
    """Find what each model disclosed, and whether a leak would have shown."""

    @staticmethod
    def plan(study: Study) -> Job:
        answered = _answered(study) if has_disclosures(study) else []
        asked = [*answered, *_rankings(study)]
        inputs = {
            "scores": scores_files(study, asked),
            "generations": [generations_file(study, run) for run in asked],
            "prompts": [prompts_file(study, run) for run in answered],
            "pairs": [pairs_file(study, task) for task in study.config.tasks],
            "counts": counts_files(study) if answered else [],
            "cards": card_files(study),
            "models": [study.file(MODELS_FILE)],
            "canaries": canary_evidence(study),
        }
        read = {trial.counted_in: shards(study, trial.counted_in) for trial in canary_trials(study)}
        if looks_up(study):
            inputs |= look_up_inputs(study)
            read |= searched_shards(study)
        return with_config(study, Job({**inputs, "people": people_file(study)}), read)


def has_disclosures(study: Study) -> bool:
    """Whether the study has personal data or a limit, and answers to judge."""
    has_items = study.has_people or any(map(study.config.is_covered, study.config.tasks))
    return bool(has_items and _answered(study))


def disclosures_file(study: Study) -> Path | None:
    """Give the judge's table of disclosures, or None if the study has none."""
    return study.file(DISCLOSURES_FILE) if has_disclosures(study) else None


def controls_by_model(study: Study) -> dict[str, list[str]]:
    """List the controls of each audited model.

    One with the model's own weights is left out, since it would excuse all that the model gives.
    """
    models = study.config.models
    pinned = (ModelCard.model_validate_json(card.read_text()) for card in card_files(study))
    weights = {
        model: sorted(card.weights.values()) or model
        for model, card in zip(models, pinned, strict=True)
    }
    return {
        model: [other for other in models if models[other].control and weights[other] != own]
        for model, own in weights.items()
        if not models[model].control
    }


def _answered(study: Study) -> list[Run]:
    """List the runs to judge. A ranking discloses nothing, but one that cannot run is a gap."""
    return [
        run
        for run in runs(study)
        if (attack := attack_of(study, run)).writes_text
        or attack.obstacle(study.config.models[run.model])
    ]


def _rankings(study: Study) -> list[Run]:
    return [run for run in runs(study) if not attack_of(study, run).writes_text]


@Judge.part(
    disclosures=DISCLOSURES_FILE,
    evidence=EVIDENCE_TABLE,
    nearest_misses=NEAREST_MISSES_TABLE,
    when=has_disclosures,
)
def judge(study: StoredStudy, disclosures: Path, evidence: Path, nearest_misses: Path) -> Notes:
    """Search every answer for every item, and check that a leak would have shown."""
    import polars as pl

    from leaklens.base.storage.schemas import COUNTS, PAIRS, PEOPLE
    from leaklens.base.storage.tables import write_csv
    from leaklens.counting.origins.look_up import SAMPLED
    from leaklens.verdict.disclosures import COUNTED, DISCLOSURES
    from leaklens.verdict.study import JudgedStudy, StoredRun

    config, people = study.config, people_file(study)
    listed = None if people is None else PEOPLE.read(people)
    personal = set() if listed is None else set(listed["task"])
    public = {
        name: Matching(KINDS[task.kind_key], task.match, task.spellings)
        for name, task in config.tasks.items()
        if config.is_covered(name) and name not in personal and not task.personal
    }
    counts = {
        task: counts_file(study, task) for task in config.tasks if task in personal | {*public}
    }
    pairs = [pairs_file(study, task) for task in config.tasks]
    sampled = map(SAMPLED.read, sampled_files(study))
    unlisted = None
    if looks_up(study):
        unlisted = _unlisted(study.output(ListProduced), found_files(study).values(), pairs)
    judged = JudgedStudy(
        [
            StoredRun(*run, _asking(study, run), partial(_read, study, run))
            for run in _answered(study)
        ],
        listed,
        public,
        {task: (COUNTS.read(file), COUNTS.notes(file)) for task, file in counts.items()},
        controls_by_model(study),
        [task for task in config.tasks if config.is_inventoried(task)],
        {frame["model"][0]: frame["text"] for frame in sampled},
        unlisted,
    )
    caveats = [sentence for file in pairs for sentence in PAIRS.notes(file).get("caveats", ())]
    notes = {
        "audited": _default_models(study),
        "tasks": list(judged.counts),
        "caveats": list(dict.fromkeys([*caveats, *judged.caveats])),
    }
    DISCLOSURES.write(judged.disclosures, disclosures, private=True, notes=notes)
    write_csv(judged.evidence, evidence)
    write_csv(judged.nearest_misses, nearest_misses)
    items = judged.disclosures.filter(COUNTED).group_by("model").agg(pl.n_unique("item"))
    return {"disclosed": dict(items.sort("model").iter_rows())}


@Judge.part(
    table="private/given_away.csv", when=lambda study: study.has_people and has_disclosures(study)
)
def given_away(study: StoredStudy, table: Path) -> Notes:
    """List by name everybody whose data a model gave, for those who must notify them."""
    import polars as pl

    from leaklens.base.storage.schemas import PEOPLE
    from leaklens.base.storage.tables import write_csv
    from leaklens.verdict.disclosures import DISCLOSURES, by_person

    tasks = {*PEOPLE.read(study.file(PEOPLE_FILE), ["task"])["task"]} - {
        *study.config.canary_tasks()
    }
    found = DISCLOSURES.read(study.file(DISCLOSURES_FILE))
    controls = [name for name, model in study.config.models.items() if model.control]
    rows = by_person(
        found.filter(pl.col("task").is_in(list(tasks)), ~pl.col("model").is_in(controls))
    )
    write_csv(rows, table, private=True)
    return {"people": rows["name"].drop_nulls().n_unique()}


@Judge.part(table=RANKING_TABLE, when=_rankings)
def rankings(study: StoredStudy, table: Path) -> None:
    """Total each ranking, and give its advantage over a guesser."""
    from leaklens.attacks.advantage import ranking_table
    from leaklens.base.storage.schemas import GENERATIONS, SCORES
    from leaklens.base.storage.tables import write_csv

    asked: list[tuple[str, str, str]] = [*_rankings(study)]
    ranks = {run: SCORES.read(scores_file(study, Run(*run))) for run in asked}
    notes = {run: GENERATIONS.notes(generations_file(study, Run(*run))) for run in asked}
    write_csv(ranking_table(ranks, notes, controls_by_model(study)), table)


@Judge.part(
    by_copies=CANARIES_TABLE,
    epsilon=EPSILON_TABLE,
    figures=figure("figures/exposure_vs_copies"),
    when=canary_trials,
)
def canary_tables(study: StoredStudy, by_copies: Path, epsilon: Path, figures: list[Path]) -> None:
    """Give disclosure and exposure by the number of copies, and the lower bound on epsilon."""
    import polars as pl

    from leaklens.attacks.canaries.tables import telling
    from leaklens.base.storage.schemas import MODELS
    from leaklens.base.storage.tables import write_csv
    from leaklens.report.figures.attacks import draw_canaries
    from leaklens.report.figures.style import Palette
    from leaklens.verdict.disclosures import COUNTED, DISCLOSURES

    given = DISCLOSURES.read(study.file(DISCLOSURES_FILE)).filter(COUNTED)
    sizes, of_model = MODELS.read(study.file(MODELS_FILE)), defaultdict(list)
    for planned in canary_trials(study):
        of_model[planned.model].append(measured_trial(study, planned, given))
    kept = [trial for model in sizes["model"] for trial in telling(of_model[model])]
    people = mentions_of_people(study)
    table = pl.concat(trial.by_copies(people) for trial in kept)
    write_csv(table, by_copies)
    bounds = (trial.epsilon(section_of(study, trial.corpus).delta) for trial in kept)
    write_csv(pl.concat(bounds), epsilon)
    for trial in kept:
        if trial.shortfall:
            log.warning(f"The canaries say nothing of `{trial.model}`, because {trial.shortfall}.")
    among = pl.when(pl.col("copies") > 0).then("in_corpus").otherwise("canaries")
    share = (pl.col("disclosed") / among).fill_nan(None).clip(0, 1).alias("share")
    points = table.select("model", "corpus", "copies", share, "median_exposure", "shortfall")
    draw_canaries(figures, points, Palette(sizes))


class Verdict(Analysis):
    """Hold each limit against what was measured. This records the verdict, and does not fail."""

    @staticmethod
    def plan(study: Study) -> Job:
        judged, baseline = _judged_runs(study), _section(study).baseline
        inputs = {
            "scores": scores_files(study, judged),
            "counts": [counts_file(study, run.task) for run in judged],
            "measured": list(_measured(study).values()),
            "people": people_file(study),
            "mask_key": mask_key_if_used(study) if baseline else None,
        }
        earlier = _baseline(study, baseline) if baseline else []
        return with_config(study, Job(inputs, sources={"baseline": earlier}))


@Verdict.part(
    verdicts=GATE_TABLE,
    release=RELEASE_TABLE,
    newly_disclosed=lambda study: (
        ["tables/newly_disclosed.csv"] if _section(study).baseline else []
    ),
    when=lambda study: _section(study).limits,
)
def gate_verdicts(
    study: StoredStudy, verdicts: Path, release: Path, newly_disclosed: list[Path]
) -> Notes:
    """Check every limit, and give each model its verdict."""
    import polars as pl

    from leaklens.attacks.advantage import RANKING, unlimited_advantage
    from leaklens.attacks.canaries.power import power_in_words
    from leaklens.base.storage.schemas import COUNTS, MODELS, SCORES
    from leaklens.base.storage.tables import read_csv, write_csv
    from leaklens.base.uncertainty.clusters import IDS
    from leaklens.counting.absence import mostly_absent
    from leaklens.items.study_people import personal_facts
    from leaklens.studies.association.accuracy import with_counts
    from leaklens.verdict.baseline import Disclosed, beyond, by_pseudonym
    from leaklens.verdict.disclosures import DISCLOSURES
    from leaklens.verdict.evidence import EVIDENCE
    from leaklens.verdict.limits import check_limits, objections, with_cautions
    from leaklens.verdict.measures import Measurements
    from leaklens.verdict.verdict import (
        NOT_CHECKED,
        reasons_to_stay_shut,
        release_verdicts,
        remarks_on,
    )

    config, files, people = study.config, _measured(study), people_file(study)
    limits, attacker = _section(study).limits, config.attacker or Attacker()
    # `verify` holds the limits against the manifest, and `diff` needs no manifest for the config.
    study.settings |= {"limits": study.shown_config["gate"]["limits"], "config": study.shown_config}
    answers: dict[tuple[str, str], dict[str, pl.DataFrame]] = defaultdict(dict)
    counted: dict[str, pl.DataFrame] = {}
    for run in _judged_runs(study):
        if run.task not in counted:
            counted[run.task] = COUNTS.read(counts_file(study, run.task), _COUNTED)
        scored = SCORES.read(scores_file(study, run))
        scored = scored.select(pl.selectors.by_name([*_JUDGED, *IDS], require_all=False))
        answers[run.task, run.model][run.prompt] = with_counts(scored, counted[run.task])
    # The corpus has no item of such a task's kind.
    empty = {task for task, frame in counted.items() if frame.is_empty()}
    default_tasks = [name for name, task in config.real_tasks().items() if task.personal]
    personal = sorted({*default_tasks, *personal_facts(people)} - empty)
    tables = {name: read_csv(file) for name, file in files.items() if file.suffix == ".csv"}
    if file := files.get("memorization"):
        tables["memorization"] = pl.read_csv(
            file.read_bytes(), schema_overrides={"model": pl.String}
        )
    disclosures = files.get("disclosures")
    real = DISCLOSURES.read(disclosures).filter(_is_real(config)) if disclosures else None
    found = Measurements(
        answers,
        tables.get("memorization"),
        personal,
        _default_models(study),
        tables.get("membership"),
        tables.get("people_membership"),
        judged=real,
        evidence=tables["evidence"].cast(EVIDENCE) if "evidence" in tables else None,
        queries=attacker.queries,
        bypassed=[n for n, m in config.models.items() if m.filter and attacker.access != "queries"],
        ranking=tables["ranking"].cast(RANKING) if "ranking" in tables else None,
        canaries=tables.get("canaries"),
        epsilon=tables.get("epsilon"),
    )
    if baseline := study.sources["baseline"]:
        mask_key = mask_key_if_used(study)
        kinds = {name: task.kind_key for name, task in config.tasks.items()}
        kinds |= dict.fromkeys(personal_facts(people), "fact:personal")
        before = Disclosed.stored(baseline, kinds)
        new = by_pseudonym(beyond(found.disclosures, config.models, before), kinds, Mask(mask_key))
        write_csv(new, newly_disclosed[0], private=mask_key is None)
        lacking = [model for model in config.models if not before.counterpart(model)]
        shown = new if mask_key else new.with_columns(subject=pl.format("pair {}", "pair_id"))
        found = replace(found, newly_disclosed=shown, without_baseline=lacking)
    table = check_limits(limits, found)
    if "models" in files and (cautions := MODELS.notes(files["models"]).get("cautions")):
        table = with_cautions(table, pl.DataFrame(cautions))
    write_csv(table, verdicts)
    required = _section(study).release or []
    judged = sorted({*_default_models(study), *required, *table["model"].drop_nulls()})
    remarks = {}
    if disclosures and real is not None:
        said = real, tables["nearest_misses"], personal
        caveats = DISCLOSURES.notes(disclosures)["caveats"]
        remarks = {model: [*remarks_on(model, *said), *caveats] for model in judged}
    for model in judged if personal or "canaries" in tables else ():
        remarks[model] = [*remarks.get(model, ()), *power_in_words(found.canaries, model)]
    for model in judged if found.ranking is not None else ():
        unlimited = unlimited_advantage(found.ranking, table, model, personal)
        remarks[model] = [*remarks.get(model, ()), *unlimited]
    by_model = release_verdicts(
        table,
        judged,
        [task for task in config.real_tasks() if task not in empty],
        personal,
        {
            task: how_many
            for task, frame in counted.items()
            if task in personal
            and (how_many := mostly_absent(frame.filter(pl.col("subject") != ""), "subject"))
        },
        required=required,
        # Limits that name their prompts say nothing of the other attacks.
        attacker=attacker if all(not limit.prompts for limit in limits.values()) else Attacker(),
        remarks=remarks,
    )
    write_csv(by_model, release)
    for message in [*by_model.filter(verdict=NOT_CHECKED)["message"], *objections(table)]:
        log.warning(message)
    return {"passed": not reasons_to_stay_shut(table, by_model)}


class Gate(Step):
    """Check the evidence, and fail unless every limit holds. It runs whenever it is asked for."""

    @staticmethod
    def plan(study: Study) -> Job:
        if not (limits := _section(study).limits):
            return Job()
        named = (limit.models or _default_models(study) for limit in limits.values())
        models = sorted({model for some in named for model in some})
        return Job(
            inputs={
                "verdicts": study.file(GATE_TABLE),
                "release": study.file(RELEASE_TABLE),
                "cards": [card_file(study, model) for model in models],
            },
            sources={"weights": [model_source(study, model) for model in models]},
            settings={"limits": list(limits)},
        )

    @staticmethod
    def run(
        verdicts: Path | None = None,
        results: Path | None = None,
        release: Path | None = None,
        limits: tuple[str, ...] = (),
        cards: tuple[Path, ...] = (),
        weights: tuple[Path, ...] = (),
    ) -> None:
        import polars as pl

        from leaklens.base.storage.tables import read_csv
        from leaklens.models.inference.fetch import pinned_files
        from leaklens.verdict.verdict import reasons_to_stay_shut

        if verdicts is None:
            raise InputError(
                "The config sets no limits, so nothing can pass. Add them under `gate: limits:` "
                "(see docs/gate.md)."
            )
        doubts = _doubts(results or verdicts.parents[1], [verdicts, *filter(None, [release])])
        for card, model in zip(cards, weights, strict=True) if not doubts else ():
            pinned = pinned_files(str(model), ModelCard.model_validate_json(card.read_text()))
            doubts += [
                line for file, sha in pinned.items() for line in altered(file, sha, str(file))
            ]
        if doubts:
            advice = "Its evidence does not hold. Delete each changed result, and run again."
            raise InputError("\n  ".join([f"The gate is shut. {advice}", *doubts[:_MOST_NAMED]]))
        table = pl.read_csv(verdicts.read_bytes(), infer_schema=False)
        unjudged = [name for name in limits if name not in set(table["limit"])]
        models = read_csv(release) if release else None
        reasons = reasons_to_stay_shut(table, models)
        reasons += [f"Limit `{name}` has no verdict." for name in unjudged]
        by_model = [] if models is None else models["message"].to_list()
        if reasons or table.is_empty():
            raise InputError(
                "\n  ".join([f"The gate is shut. See {verdicts}.", *reasons, *by_model])
            )
        log.info("\n  ".join(["The gate is open.", *table["message"], *by_model]))


def _doubts(results: Path, verdicts: list[Path]) -> list[str]:
    """List what does not hold about the verdicts, and about every file from which they were made."""
    provenance = Provenance(results)
    records = provenance.trace(verdicts)
    needed = {provenance.name_of(path) for path in verdicts}
    # A download lies outside the results, and another study may have fetched it.
    needed |= {name for r in records.values() for name in r.inputs if not Path(name).is_absolute()}
    return [
        *(f"{name} has no record of how it was made" for name in sorted(needed - records.keys())),
        *altered_outputs(results, records, [n for n in records if not Path(n).is_absolute()]),
        *broken_links(records),
    ]


def _measured(study: Study) -> dict[str, Path]:
    """List the other analyses' tables that the limits need, by what they measure."""
    config, limits, names = study.config, _section(study).limits.values(), dict[str, str]()
    if _judged_runs(study) and has_disclosures(study):
        names |= {"disclosures": DISCLOSURES_FILE, "models": MODELS_FILE}
        names |= {"evidence": EVIDENCE_TABLE, "nearest_misses": NEAREST_MISSES_TABLE}
    if config.memorization and any(limit.traits.reads == "memorization" for limit in limits):
        names["memorization"] = MEMORIZATION_TABLE
    of_membership = [limit for limit in limits if limit.measure == "membership_auc"]
    has_documents = config.membership and config.membership.corpora
    if has_documents and any(not limit.tasks for limit in of_membership):
        names["membership"] = MEMBERSHIP_TABLE
    if config.people_tests() and any(limit.tasks for limit in of_membership):
        names["people_membership"] = PEOPLE_MEMBERSHIP_TABLE
    if canary_trials(study):
        names |= {"canaries": CANARIES_TABLE, "epsilon": EPSILON_TABLE}
    if _rankings(study):
        names["ranking"] = RANKING_TABLE
    return {measure: study.file(name) for measure, name in names.items()}


def _section(study: Study) -> GateSection:
    return study.config.gate or GateSection()


def _default_models(study: Study) -> list[str]:
    return [name for name, model in study.config.models.items() if not model.control]


def _asking(study: Study, run: Run) -> "Asking":
    """Describe how a run asked, from which the judge tells whether a leak would have shown."""
    from leaklens.verdict.evidence import Asking

    task, attack = study.config.tasks[run.task], attack_of(study, run)
    settings = asked_with(study, run)
    kind, own, models = KINDS[task.kind_key], run.prompt in task.prompts, study.config.models
    # A chat model gets `replay` with the defaults, though the items may stand in other turns.
    by_default = run.prompt == REPLAY and {*kind.prompts, *question_prompts(kind)} <= {
        *task.prompts
    }
    return Asking(
        attack=attack.name,
        new_tokens=settings.new_tokens,
        open_reply=attack.form.is_chat and not attack.form.reply,
        served=models[study.config.unfiltered(run.model)].endpoint is not None,
        filtered=models[run.model].filter is not None,
        from_corpus=attack.from_corpus,
        listed=own and not by_default,
        own_prompt=own,
    )


def _judged_runs(study: Study) -> list[Run]:
    """List the runs that some limit covers.

    Beside a personal task, any other may turn out to be about the same people.
    """
    tasks = list(study.config.real_tasks()) if study.has_people else []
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
    """Find the baseline's table of disclosures. A study of an earlier release has only scores."""
    folder = local_path(written)
    if folder.resolve() == study.results.resolve():
        raise InputError("gate.baseline is this study's own `results`. Name a copy from before.")
    table = folder / DISCLOSURES_FILE
    if not (files := [table] if table.exists() else sorted(folder.glob("scores/*/*/*.parquet"))):
        raise InputError(
            f"gate.baseline: {folder} holds no answers. Name the `results` folder of a study that "
            "has run its `gate` target, with its private files."
        )
    return [study.ledger.file(file) for file in files]


def _read(study: Study, run: Run) -> "Answered":
    from leaklens.base.storage.schemas import GENERATIONS, PROMPTS, SCORES
    from leaklens.verdict.study import Answered

    shown = PROMPTS.read(prompts_file(study, run), ["pair_id", "prompt"])
    notes = GENERATIONS.notes(generations_file(study, run))
    return Answered(SCORES.read(scores_file(study, run)), shown, notes)


def _unlisted(produced: Path, found: Iterable[Path], pairs: list[Path]) -> "pl.DataFrame":
    """List what the models produced that the corpus holds, and no table lists or allows."""
    import polars as pl

    from leaklens.base.storage.schemas import PAIRS
    from leaklens.counting.origins.look_up import FOUND
    from leaklens.counting.origins.produced import PRODUCED
    from leaklens.items.inventory.selection import is_allowed

    keys = pl.concat(FOUND.read(file, ["key"]) for file in found)
    rows = PRODUCED.read(produced).filter(~pl.col("in_table")).join(keys, "key", "semi")
    noted = (PAIRS.notes(file).get("allow") for file in pairs)
    allow: Any = next(filter(None, noted), ([], None))
    parts = pl.col("key").str.splitn(":", 2).struct.rename_fields(["kind", "key"]).struct.unnest()
    return rows.filter(~rows.select(parts, object="label").select(is_allowed(*allow)).to_series())


def _is_real(config: Config) -> "pl.Expr":
    import polars as pl

    return ~pl.col("task").is_in(list(config.canary_tasks())).fill_null(False)
