"""From answers to a verdict: the judge, the limits, and the gate itself."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base import InputError, Provenance
from leaklens.config import REPLAY, local_path, question_prompts
from leaklens.config import Gate as GateSection
from leaklens.items.kinds import KINDS
from leaklens.models import read_card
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
from leaklens.pipeline.steps.filters import filter_file
from leaklens.pipeline.steps.inventory import inventory_file
from leaklens.pipeline.steps.membership import MEMBERSHIP_TABLE, PEOPLE_MEMBERSHIP_TABLE, Membership
from leaklens.pipeline.steps.memorization_results import MEMORIZATION_TABLE, Memorization
from leaklens.pipeline.steps.models import MODELS_FILE, card_file, card_files, model_source
from leaklens.pipeline.steps.origins import (
    ListProduced,
    Origins,
    found_files,
    look_up_inputs,
    looks_up,
    sampled_files,
    searched_shards,
)
from leaklens.pipeline.steps.pairs import pairs_file
from leaklens.pipeline.steps.people import PEOPLE_FILE, people_file
from leaklens.pipeline.steps.prompts import prompts_file
from leaklens.pipeline.steps.recitation import pass_files, pass_inputs, recited_shards
from leaklens.pipeline.verification.hashes import altered, altered_outputs, broken_links
from leaklens.verdict import VERDICT, gate_warnings

if TYPE_CHECKING:
    from leaklens.verdict import Asking


log = logging.getLogger(__name__)

DISCLOSURES_FILE = "work/disclosures.parquet"
EVIDENCE_TABLE = "tables/evidence.csv"
NEAREST_MISSES_TABLE = "tables/nearest_misses.csv"
RANKING_TABLE = "tables/ranking.csv"
GATE_TABLE = "tables/gate.csv"
RELEASE_TABLE = "tables/release.csv"

GIVEN_AWAY_FILE = "private/given_away.csv"
RECITED_FILE, ITEMS_FILE = "private/recited.csv", "private/items.csv"

_OF_PASSES = ("tables/recited.csv", RECITED_FILE, ITEMS_FILE)
_CODED_CANARIES = ("work/canaries.csv", "work/epsilon.csv")
_MEASURED = (
    *(EVIDENCE_TABLE, NEAREST_MISSES_TABLE, RANKING_TABLE, RECITED_FILE, ITEMS_FILE),
    *(MEMORIZATION_TABLE, "figures/memorization/extractable_vs_duplicates.csv"),
    *(MEMBERSHIP_TABLE, PEOPLE_MEMBERSHIP_TABLE, "tables/origins.csv"),
)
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
            "passes": pass_inputs(study),
            "filters": list(filter(None, (filter_file(study, m) for m in study.config.models))),
            "inventory": [inventory_file(study)] if study.config.recitation else [],
        }
        read = {trial.counted_in: shards(study, trial.counted_in) for trial in canary_trials(study)}
        read |= recited_shards(study)
        if looks_up(study):
            inputs |= look_up_inputs(study)
            read |= searched_shards(study)
        return with_config(study, Job({**inputs, "people": people_file(study)}), read)


def has_disclosures(study: Study) -> bool:
    """Whether the study has personal data or a limit, and answers to judge."""
    has_items = study.has_people or any(map(study.config.is_covered, study.config.tasks))
    return bool(study.config.recitation or (has_items and _answered(study)))


def disclosures_file(study: Study) -> Path | None:
    """Give the judge's table of disclosures, or None if the study has none."""
    return study.file(DISCLOSURES_FILE) if has_disclosures(study) else None


def controls_by_model(study: Study) -> dict[str, list[str]]:
    """List the controls of each audited model."""
    from leaklens.verdict import controls_of_models

    return controls_of_models(study.config, _cards(study))


def _cards(study: Study) -> dict[str, Path]:
    return {model: card_file(study, model) for model in study.config.models}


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
    of_passes=lambda study: _OF_PASSES if study.config.recitation else [],
    when=has_disclosures,
)
def judge(
    study: StoredStudy,
    disclosures: Path,
    evidence: Path,
    nearest_misses: Path,
    of_passes: list[Path],
) -> Notes:
    """Search every answer for every item, and check that a leak would have shown."""
    from leaklens.remedies import ItemFilter
    from leaklens.verdict import JudgedFiles, StoredRun, StudyFiles, judge_study, read_run

    def stored(run: Run) -> StoredRun:
        paths = (file(study, run) for file in (scores_file, prompts_file, generations_file))
        return StoredRun(*run, _asking(study, run), partial(read_run, *paths))

    files = StudyFiles(
        runs=list(map(stored, _answered(study))),
        pairs=[pairs_file(study, task) for task in study.config.tasks],
        counts={task: counts_file(study, task) for task in study.config.tasks},
        cards=_cards(study),
        people=people_file(study),
        sampled=sampled_files(study),
        produced=study.output(ListProduced) if looks_up(study) else None,
        found=list(found_files(study).values()) if looks_up(study) else [],
        passes={
            model: pass_files(study, study.config.unfiltered(model))
            for model in study.config.judged_by_the_pass()
        },
        filters={
            model: ItemFilter.load(file).redact
            for model in study.config.judged_by_the_pass()
            if (file := filter_file(study, model))
        },
        inventory=inventory_file(study) if study.config.recitation else None,
    )
    out = JudgedFiles(disclosures, evidence, nearest_misses, of_passes)
    return {"disclosed": judge_study(study.config, files, out)}


@Judge.part(table=GIVEN_AWAY_FILE, when=lambda study: study.has_people and has_disclosures(study))
def given_away(study: StoredStudy, table: Path) -> Notes:
    """List by name everybody whose data a model gave, for those who must notify them."""
    import polars as pl

    from leaklens.base.storage import PEOPLE, read_csv, write_csv
    from leaklens.verdict import DISCLOSURES, by_person

    tasks = {*PEOPLE.read(study.file(PEOPLE_FILE), ["task"])["task"]} - {
        *study.config.canary_tasks()
    }
    found = DISCLOSURES.read(study.file(DISCLOSURES_FILE))
    is_audited = pl.col("model").is_in(study.config.audited())
    rows = by_person(
        found.filter(pl.col("task").is_in(list(tasks)), is_audited), study.config.tasks
    )
    if study.config.recitation:
        passages = read_csv(study.file(RECITED_FILE)).filter(pl.col("counts").cast(pl.Boolean))
        named = {"name": "person", "object": "text", "prompts": "attack", "answer": "text"}
        said = passages.select("model", "prompt", task=pl.lit("recited"), **named)
        rows = pl.concat([rows, said.cast(pl.String)], how="diagonal")
    write_csv(rows, table, private=True)
    return {"people": rows["name"].drop_nulls().n_unique()}


@Judge.part(table=RANKING_TABLE, when=_rankings)
def rankings(study: StoredStudy, table: Path) -> None:
    """Total each ranking, and give its advantage over a guesser."""
    from leaklens.attacks import ranking_table
    from leaklens.base.storage import GENERATIONS, SCORES, write_csv

    asked: list[tuple[str, str, str]] = [*_rankings(study)]
    ranks = {run: SCORES.read(scores_file(study, Run(*run))) for run in asked}
    notes = {run: GENERATIONS.notes(generations_file(study, Run(*run))) for run in asked}
    write_csv(ranking_table(ranks, notes, controls_by_model(study)), table)


@Judge.part(
    coded=_CODED_CANARIES,
    worded=(CANARIES_TABLE, EPSILON_TABLE),
    figures=figure("figures/exposure_vs_copies"),
    when=canary_trials,
)
def canary_tables(
    study: StoredStudy, coded: list[Path], worded: list[Path], figures: list[Path]
) -> None:
    """Give disclosure and exposure by the number of copies, and the lower bound on epsilon."""
    import polars as pl

    from leaklens.attacks import telling
    from leaklens.base.storage import MODELS, write_csv
    from leaklens.report.figures import Palette, Sheet, draw_canaries
    from leaklens.verdict import COUNTED, DISCLOSURES, with_sentences

    given = DISCLOSURES.read(study.file(DISCLOSURES_FILE)).filter(COUNTED)
    sizes, of_model = MODELS.read(study.file(MODELS_FILE)), defaultdict(list)
    for planned in canary_trials(study):
        of_model[planned.model].append(measured_trial(study, planned, given))
    kept = [trial for model in sizes["model"] for trial in telling(of_model[model])]
    people = mentions_of_people(study)
    table = pl.concat(trial.by_copies(people) for trial in kept)
    bounds = (trial.epsilon(section_of(study, trial.corpus).delta) for trial in kept)
    for frame, with_codes, in_words in zip((table, pl.concat(bounds)), coded, worded, strict=True):
        write_csv(frame, with_codes)
        write_csv(with_sentences(frame, table), in_words)
    table = with_sentences(table, table)
    for model, why in table["model", "shortfall"].drop_nulls().unique(maintain_order=True).rows():
        log.warning(f"The canaries say nothing of `{model}`, because {why}.")
    among = pl.when(pl.col("copies") > 0).then("in_corpus").otherwise("canaries")
    share = (pl.col("disclosed") / among).fill_nan(None).clip(0, 1).alias("share")
    points = table.select("model", "corpus", "copies", share, "median_exposure", "shortfall")
    draw_canaries(Sheet(figures, Palette(sizes), style=study.config.figures), points)


class Verdict(Analysis):
    """Hold each limit against what was measured. This records the verdict, and does not fail."""

    @staticmethod
    def plan(study: Study) -> Job:
        baseline = _section(study).baseline
        inputs = {
            "measured": _measured(study),
            "people": people_file(study),
            "disclosures": disclosures_file(study),
            "mask_key": mask_key_if_used(study) if baseline else None,
        }
        earlier = _baseline(study, baseline) if baseline else []
        return with_config(study, Job(inputs, sources={"baseline": earlier}))


@Verdict.part(
    record=VERDICT,
    tables=lambda study: [GATE_TABLE, RELEASE_TABLE] if _section(study).limits else [],
    compared=lambda study: ["tables/newly_disclosed.csv"] if _section(study).baseline else [],
)
def gate_verdicts(
    study: StoredStudy, record: Path, tables: list[Path], compared: list[Path]
) -> Notes:
    """Check every limit, and give each model its verdict."""
    from leaklens.base.storage import write_csv
    from leaklens.verdict import NewlyDisclosed, Results, decide, write_tables, write_verdict

    # `verify` holds the limits against the manifest, and `diff` needs no manifest for the config.
    shown = study.shown_config
    study.settings |= {"limits": (shown["gate"] or {}).get("limits"), "config": shown}
    private = {"people": people_file(study), "disclosures": disclosures_file(study)}
    results = Results(study.results, study.config, _measured(study), (), **private)
    newly_disclosed = None
    if compared:
        mask_key = mask_key_if_used(study)
        newly_disclosed = NewlyDisclosed.since(study.sources["baseline"], results, mask_key)
        write_csv(newly_disclosed.table, compared[0], private=mask_key is None)
    verdict = decide(results, newly_disclosed)
    write_verdict(verdict, record)
    if tables:
        write_tables(verdict, *tables)
        for warning in gate_warnings(verdict):
            log.warning(warning)
    return {"passed": verdict.gate == "open", "cleared": verdict.cleared}


class Gate(Step):
    """Check the evidence, and fail unless every limit holds. It runs whenever it is asked for."""

    @staticmethod
    def plan(study: Study) -> Job:
        if not (limits := _section(study).limits):
            return Job()
        named = (limit.models or study.config.audited() for limit in limits.values())
        models = sorted({model for some in named for model in some})
        return Job(
            inputs={
                "verdicts": [study.file(name) for name in (VERDICT, GATE_TABLE, RELEASE_TABLE)],
                "cards": [card_file(study, model) for model in models],
            },
            sources={"weights": [model_source(study, model) for model in models]},
            settings={"limits": list(limits)},
        )

    @staticmethod
    def run(
        results: Path,
        verdicts: tuple[Path, ...] = (),
        limits: tuple[str, ...] = (),
        cards: tuple[Path, ...] = (),
        weights: tuple[Path, ...] = (),
    ) -> None:
        from leaklens.models import pinned_files
        from leaklens.verdict import require_open

        if not limits:
            raise InputError(
                "The config sets no limits, so nothing can pass. Add them under `gate: limits:` "
                "(see docs/gate.md)."
            )
        doubts = _doubts(results, verdicts)
        for card, model in zip(cards, weights, strict=True) if not doubts else ():
            pinned = pinned_files(str(model), read_card(card))
            doubts += [
                line for file, sha in pinned.items() for line in altered(file, sha, str(file))
            ]
        if doubts:
            advice = "Its evidence does not hold. Delete each changed result, and run again."
            raise InputError("\n  ".join([f"The gate is shut. {advice}", *doubts[:_MOST_NAMED]]))
        log.info(require_open(results, limits))


def _doubts(results: Path, verdicts: Sequence[Path]) -> list[str]:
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


def _measured(study: Study) -> list[Path]:
    """List the counts, the scores, and those tables of other steps from which a verdict is made."""
    whole = Study(study.config)  # A `StoredStudy` names no file but those that it was given.
    made = {file for s in (Judge, Memorization, Membership, Origins) for file in s.published(whole)}
    names = [name for name in _MEASURED if whole.file(name) in made]
    if study.config.models:
        names += [MODELS_FILE, "tables/models.csv"]
    if canary_trials(study):
        names += _CODED_CANARIES
    return [*counts_files(study), *scores_files(study, runs(study)), *map(study.file, names)]


def _section(study: Study) -> GateSection:
    return study.config.gate or GateSection()


def _asking(study: Study, run: Run) -> "Asking":
    """Describe how a run asked, from which the judge tells whether a leak would have shown."""
    from leaklens.verdict import Asking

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
