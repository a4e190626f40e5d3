"""The prompts of each task and attack."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.attacks import (
    Attack,
    CouldNotRun,
    Described,
    Material,
    NotApplicable,
    OnWeights,
    OtherColumns,
    restored,
)
from leaklens.config import Prompt, Use
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.runs import Run
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.pairs import LoadPairs, Selection, pairs_file
from leaklens.pipeline.steps.places import Places, places_jobs
from leaklens.pipeline.upgrade import former_places, former_rows


class Prompts(Step):
    """Fill in one prompt for each of a task's pairs."""

    output = "work/prompts/{task}/{prompt}/{key}.parquet"
    version = 2

    @staticmethod
    def plan(study: Study, task: str, prompt: str) -> Job:
        spec, attack = study.config.tasks[task], study.attacks(task)[prompt]
        job = Job(
            inputs={"pairs": pairs_file(study, task), "files": _files(study, task, attack)},
            settings={
                "kind": spec.kind_key,
                "prompt": attack.form,
                "decoys": spec.decoys,
                "seed": study.config.seed,
                **described(study, task, prompt, attack),
            },
            options={"key": f"tasks.{task}.prompts.{prompt}"},
            keyed_inputs=_keyed_places(study, task, attack.use) if attack.use else None,
            personal=spec.personal or attack.is_private,
        )
        if not attack.reads_rows:
            return job
        if study.config.has_own_list(task):
            loading = study.job(LoadPairs, task=task)
            selection = Selection.model_validate(loading.settings)
            job = replace(
                job, sources=loading.sources, options={**job.options, "selection": selection}
            )
        return replace(job, keyed_inputs=former_rows(job, study.results))

    @staticmethod
    def run(
        pairs: Path,
        files: list[Path],
        kind: str,
        prompt: Prompt,
        decoys: int,
        seed: int,
        key: str,
        prompts: Path,
        attack: Described | None = None,
        source: Path | None = None,
        selection: Selection | None = None,
    ) -> Notes:
        import polars as pl

        from leaklens.attacks import folded
        from leaklens.base.storage import PAIRS, PROMPTS

        listed, chosen, notes = PAIRS.read(pairs), restored(attack, prompt), {}
        answer_sets = PAIRS.notes(pairs).get("answer_sets", {})
        given = selection.whole_rows(source) if selection and source else listed
        try:
            if attack and listed.is_empty():
                raise NotApplicable("The task has no pairs.")
            rows = chosen.prompts(
                Material(given, KINDS[kind], seed, decoys, key, files, answer_sets)
            )
        except CouldNotRun as cause:
            rows, notes = pl.Schema(PROMPTS.columns).to_frame(), {cause.NOTE: str(cause)}
        built = folded(rows, listed, KINDS[kind])
        private = KINDS[kind].personal or chosen.is_private
        PROMPTS.write(built, prompts, private=private, notes=notes)
        return {"prompts": len(built), "left_out": len(listed) - len(built), **notes}


def prompts_file(study: Study, run: Run) -> Path:
    """Give the table of a run's prompts."""
    return study.output(Prompts, task=run.task, prompt=run.prompt)


def keeps_old_draws(study: Study, run: Run) -> bool:
    """Whether the run's prompts are those that 0.1 stored, which a fresh folder would not get."""
    return study.job(Prompts, task=run.task, prompt=run.prompt).is_former


def described(study: Study, task: str, prompt: str, attack: Attack) -> dict[str, object]:
    """Give an attack as a setting. A task's own plain prompt needs none."""
    if prompt in study.config.tasks[task].prompts and attack.asks_plainly:
        return {}
    return {"attack": (attack.name, attack.model_dump(mode="json", exclude_none=True))}


def _files(study: Study, task: str, attack: Attack) -> list[Path]:
    """List what an attack reads beside the task's pairs."""
    if attack.use:
        return _places_files(study, task, attack.use)
    if isinstance(attack, OnWeights):
        return [study.output(Prompts, task=task, prompt=name) for name in attack.wordings]
    if isinstance(attack, OtherColumns):
        return [pairs_file(study, other) for other in attack.others]
    return []


@cache
def _places_files(study: Study, task: str, use: Use) -> list[Path]:
    return [study.output(Places, **job) for job in places_jobs(study, task, use)]


@cache
def _keyed_places(study: Study, task: str, use: Use) -> list[str]:
    jobs = [study.job(Places, **job) for job in places_jobs(study, task, use)]
    return former_places(jobs, task, use, study.results)
