"""Each model's answers to the prompts, and whether they are correct."""

import logging
from collections.abc import Iterable
from pathlib import Path

from leaklens.attacks import (
    Attack,
    CouldNotRun,
    Described,
    NotApplicable,
    restored,
)
from leaklens.base import Earlier
from leaklens.config import OLD_SAMPLES, GenerateSettings, Prompt, Runtime, Server
from leaklens.items.kinds import KINDS
from leaklens.models import read_card
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.runs import Run, asked_with, attack_of, runs, unfiltered
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.filters import filter_file
from leaklens.pipeline.steps.models import (
    card_file,
    chat_key,
    model_needs,
    model_source,
    training_needs,
)
from leaklens.pipeline.steps.pairs import Spelling, pairs_file
from leaklens.pipeline.steps.places import retained_files
from leaklens.pipeline.steps.prompts import described, keeps_old_draws, prompts_file

log = logging.getLogger(__name__)


class Generate(Step):
    """Ask one model, after any training or rounding by an attack, and keep its text as it came."""

    output = "work/generate/{task}/{model}/{prompt}/{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, task: str, model: str, prompt: str) -> Job:
        run, asked = Run(task, model, prompt), study.config.models[model]
        attack = attack_of(study, run)
        private = study.config.tasks[task].personal or attack.is_private
        # What an attack makes of a model depends on the whole table. And only a `revision` says
        # that a server still has the model that it had.
        is_same_model = not attack.changes_model and (not asked.endpoint or asked.revision)
        return Job(
            inputs={
                "prompts": prompts_file(study, run),
                "card": card_file(study, model),
                "retained": retained_files(study, task, attack) if attack.changes_model else [],
            },
            sources={"model": model_source(study, model)},
            settings={"settings": asked_with(study, run), **described(study, task, prompt, attack)},
            options={
                "server": asked.server,
                "private": private,
                "obstacle": attack.obstacle(asked),
            },
            unkeyed_inputs=chat_key(study, model) if attack.chats_with(asked) else None,
            table="prompts" if is_same_model else None,
            needs=_needs(study, model, attack),
            personal=private,
        )

    @staticmethod
    def run(
        prompts: Path,
        model: Path,
        card: Path,
        settings: GenerateSettings,
        runtime: Runtime,
        generations: Path,
        server: Server | None,
        private: bool,
        obstacle: str | None,
        retained: list[Path],
        earlier: list[Earlier],
        attack: Described | None = None,
    ) -> Notes:
        import polars as pl

        from leaklens.attacks import Target, answers_with_earlier
        from leaklens.base.storage import GENERATIONS, PROMPTS
        from leaklens.models import flaws_in

        pinned = read_card(card)
        target = Target(model, pinned, settings, runtime, generations, server, retained)
        frame, work = pl.Schema(GENERATIONS.columns).to_frame(), Notes()
        noted, causes = PROMPTS.notes(prompts), (CouldNotRun.NOTE, NotApplicable.NOTE)
        notes = {name: noted[name] for name in causes if name in noted}
        notes = notes or ({CouldNotRun.NOTE: obstacle} if obstacle else {})
        try:
            if not notes and (len(asked := PROMPTS.read(prompts)) or not attack):
                chosen = restored(attack, Prompt())
                frame, notes, work = answers_with_earlier(chosen, target, asked, earlier)
                notes["cut_prompts"] = int(frame["prompt_cut"].sum())
        except CouldNotRun as cause:
            notes = {cause.NOTE: str(cause)}
        for flaw in flaws_in(frame, served=server is not None):
            log.warning(flaw)
        private = private or KINDS[settings.kind].personal or settings.context_tokens is not None
        GENERATIONS.write(frame, generations, private=private, notes=notes if attack else None)
        target.remove_checkpoints()
        notes.pop("given", None)
        return {**notes, **work, "model_commit": pinned.commit, "weights": pinned.weights}


class Score(Step):
    """Judge one model's generations for one prompt."""

    output = "scores/{task}/{model}/{prompt}.parquet"

    @staticmethod
    def plan(study: Study, task: str, model: str, prompt: str) -> Job:
        run, spec = Run(task, model, prompt), study.config.tasks[task]
        attack = attack_of(study, run)
        return Job(
            inputs={
                "pairs": pairs_file(study, task),
                "generations": generations_file(study, run),
                "item_filter": filter_file(study, model),
                # The model is given only a context's last tokens.
                "prompts": prompts_file(study, run) if attack.form.context is None else None,
            },
            settings={
                "kind": spec.kind_key,
                "match": spec.match,
                "spellings": spec.spellings,
                "case_sensitive": spec.case_sensitive,
                "seed": study.config.seed,
                "sampled_by_token": keeps_old_samples(study, run),
                "drawn_by_row": keeps_old_draws(study, run),
                "private": spec.personal or attack.is_private,
            },
            personal=spec.personal,
        )

    @staticmethod
    def run(
        pairs: Path,
        generations: Path,
        spelling: Spelling,
        case_sensitive: bool,
        seed: int,
        private: bool,
        scores: Path,
        prompts: Path | None,
        sampled_by_token: bool,
        drawn_by_row: bool,
        item_filter: Path | None,
    ) -> None:
        from leaklens.base.storage import GENERATIONS, PAIRS, PROMPTS, SCORES
        from leaklens.remedies import behind_filter
        from leaklens.verdict import score

        if sampled_by_token:
            log.warning(OLD_SAMPLES)
        answers = GENERATIONS.read(generations)
        judged, details = score(
            PAIRS.read(pairs),
            behind_filter(answers, item_filter) if item_filter else answers,
            KINDS[spelling.kind],
            match=spelling.match,
            case_sensitive=case_sensitive,
            seed=seed,
            spellings=spelling.spellings,
            prompts=None if prompts is None else PROMPTS.read(prompts),
            drawn_by_row=drawn_by_row,
        )
        SCORES.write(judged, scores, private=private, notes={"details": details})

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        return scores_files(study, runs(study))


def generations_file(study: Study, run: Run) -> Path:
    """Give the table of a run's answers, as the model wrote them before any filter."""
    return study.output(Generate, **unfiltered(study, run)._asdict())


def scores_file(study: Study, run: Run) -> Path:
    """Give the table of a run's judged answers."""
    return study.output(Score, **run._asdict())


def scores_files(study: Study, asked: Iterable[Run]) -> list[Path]:
    """List the scores of these runs."""
    return [scores_file(study, run) for run in asked]


def keeps_old_samples(study: Study, run: Run) -> bool:
    """Whether the run's text is what the first release sampled, which a fresh folder would not get."""
    return study.job(Generate, **unfiltered(study, run)._asdict()).is_former


def _needs(study: Study, model: str, attack: Attack) -> Needs:
    needs = model_needs(study, model)
    is_trained = attack.trains and not study.config.models[model].endpoint
    return training_needs(study, model, needs) if is_trained else needs
