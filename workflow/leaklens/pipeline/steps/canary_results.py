"""What the models learned of the canaries."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leaklens.config import Dtype, Runtime, holds_conversations
from leaklens.items.kinds import person_key
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.canaries import drawn_file, section_of
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.counting import Scan, counts_file, scan_of
from leaklens.pipeline.steps.models import (
    card_file,
    chat_key,
    load_pinned,
    model_needs,
    model_source,
)

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks import Trial


CANARIES_TABLE = "tables/canaries.csv"
EPSILON_TABLE = "tables/epsilon.csv"


class RecountCanaries(Step):
    """Count the canaries in one shard of the corpus that a model was really trained on."""

    output = "work/canaries/{task}/recount/{corpus}/{shard}-{key}.parquet"
    version = Scan.version
    plan = staticmethod(scan_of)
    run = staticmethod(Scan.run)


class ScoreCanaries(Step):
    """Give the log-probability of each secret and of its references."""

    output = "work/canaries/{corpus}/scores/{model}/{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, corpus: str, model: str) -> Job:
        spec, conversations = study.config.models[model], holds_conversations(study.config, corpus)
        chat = conversations and bool(spec.chat)
        return Job(
            inputs={"drawn": drawn_file(study, corpus), "card": card_file(study, model)},
            sources={"weights": model_source(study, model)},
            settings={
                "references": section_of(study, corpus).references,
                "dtype": spec.dtype,
                "conversations": conversations,
                "chat": chat,
            },
            unkeyed_inputs=chat_key(study, model) if chat else None,
            needs=model_needs(study, model),
            personal=True,
        )

    @staticmethod
    def run(
        drawn: Path,
        card: Path,
        weights: Path,
        references: int,
        dtype: Dtype,
        conversations: bool,
        chat: bool,
        runtime: Runtime,
        scores: Path,
    ) -> Notes:
        from leaklens.attacks import CANARY_SCORES, score_secrets
        from leaklens.base.storage import PAIRS, Checkpoint
        from leaklens.models import Engine

        model, pinned = load_pinned(weights, card, dtype, runtime)
        found = score_secrets(
            Engine(model, runtime.batch_size),
            PAIRS.read(drawn),
            references,
            conversations=conversations,
            chat=chat,
            checkpoint=Checkpoint(scores),
        )
        CANARY_SCORES.write(found, scores, private=True)
        return {**model.notes, **pinned}


class CanaryTrial(NamedTuple):
    """One model that is asked for the canaries of one corpus."""

    task: str
    model: str
    corpus: str
    counted_in: str
    """The corpus in which the canaries are counted again."""
    attested: bool
    """That corpus is known to be what the trainer read."""
    control: str | None

    def scans(self, study: Study, shard_keys: Iterable[str]) -> list[Path]:
        """List the scans of the canaries in the shards of `counted_in`."""
        if self.counted_in == self.corpus:
            return [study.output(Scan, task=self.task, shard=key) for key in shard_keys]
        which = {"task": self.task, "corpus": self.counted_in}
        return [study.output(RecountCanaries, shard=key, **which) for key in shard_keys]

    def scores(self, study: Study) -> list[Path | None]:
        """Give the secrets' scores by the model and by its control. A server gives none."""
        return [
            study.output(ScoreCanaries, corpus=self.corpus, model=model)
            if model is not None and study.config.models[model].has_weights
            else None
            for model in (self.model, self.control)
        ]


def canary_trials(study: Study) -> list[CanaryTrial]:
    """List each task of canaries with each model that is asked it."""
    return [
        CanaryTrial(
            task,
            model,
            spec.corpus,
            *_trained_on(study, model, spec.corpus),
            _control(study, task, model),
        )
        for task, spec in study.config.canary_tasks().items()
        for model in study.config.models_of(task)
    ]


def canary_evidence(study: Study) -> list[Path]:
    """List the files from which the canaries' tables are made."""
    files: list[Path | None] = []
    for trial in canary_trials(study):
        keys = (shard.key for shard in shards(study, trial.counted_in))
        files += [drawn_file(study, trial.corpus), *trial.scans(study, keys), *trial.scores(study)]
    return list(dict.fromkeys(filter(None, files)))


def _control(study: Study, task: str, model: str) -> str | None:
    models = study.config.models
    controls = (name for name in study.config.models_of(task) if models[name].control)
    local = (name for name in controls if models[name].has_weights)
    return None if models[model].control else next(local, None)


def _trained_on(study: Study, model: str, marked: str) -> tuple[str, bool]:
    """Give the corpus to count in, and whether that is known to be what the trainer read."""
    config, spec = study.config, study.config.models[model]
    if spec.trained_on:
        return spec.trained_on, marked not in config.lineage(spec.trained_on)
    if made_from := spec.unlearn or spec.filter:
        return _trained_on(study, made_from.model, marked)
    return (spec.train.corpus, True) if spec.train else (marked, False)


def measured_trial(study: StoredStudy, planned: CanaryTrial, given: "pl.DataFrame") -> "Trial":
    """Read a trial's canaries with their counts and scores. `given` has the disclosures."""
    import polars as pl

    from leaklens.attacks import CANARY_SCORES, Trial
    from leaklens.base.storage import PAIRS, SCAN
    from leaklens.verdict import trained_on

    scans = planned.scans(study, study.shard_keys(planned.counted_in).values())
    counted = (SCAN.read(scan, ["pair_id", "object_count"]) for scan in scans)
    present = pl.concat(frame.filter(pl.col("object_count") > 0) for frame in counted)
    found = present.group_by("pair_id").agg(found=pl.sum("object_count"))
    out = given.filter(model=planned.model, task=planned.task)["pair_id"].implode()
    canaries = (
        PAIRS.read(drawn_file(study, planned.corpus))
        .join(found, "pair_id", "left", maintain_order="left")
        .with_columns(pl.col("found").fill_null(0), disclosed=pl.col("pair_id").is_in(out))
    )
    own, control = (CANARY_SCORES.read(file) if file else None for file in planned.scores(study))
    is_control = study.config.models[planned.model].control
    names = planned.model, planned.corpus, planned.counted_in
    trained_here = trained_on(study.config, planned.model).known_by == "training"
    return Trial(*names, canaries, own, control, planned.attested, is_control, trained_here)


def mentions_of_people(study: Study) -> "pl.Series | None":
    """Count each person's commonest object in the corpus. One with no owner stands for a person."""
    import polars as pl

    from leaklens.base.storage import COUNTS

    personal = [name for name, task in study.config.real_tasks().items() if task.personal]
    if not personal:
        return None
    columns = ["subject", "object", "object_count"]
    rows = pl.concat(COUNTS.read(counts_file(study, task), columns) for task in personal)
    who = [person_key(name) or label for name, label in rows["subject", "object"].iter_rows()]
    by_person = rows.with_columns(who=pl.Series(who, dtype=pl.String)).group_by("who")
    return by_person.agg(pl.max("object_count"))["object_count"]
