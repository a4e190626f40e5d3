"""Generated corpora, and the models that the workflow trains."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from leaklens.base import InputError, content_key
from leaklens.config import (
    Planting,
    Runtime,
    Training,
    Unlearning,
    base_of,
    forgotten_tasks,
    holds_conversations,
)
from leaklens.corpus import Reading
from leaklens.models import ModelFolders, read_card
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.step import Notes, Step, Together
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.models import (
    card_file,
    chat_key,
    model_source,
    parameter_count,
    weight_mb,
)
from leaklens.pipeline.steps.pairs import pairs_file

_BYTES_PER_DOCUMENT = 25  # Compressed.
# For each parameter: itself, its gradient and Adam's two moments; and a checkpoint as it is read.
_LEARNING_BYTES, _CHECKPOINT_BYTES = 16, 12


class Plant(Step):
    """Generate a corpus, with frequency, distance and duplicates set by lot."""

    output = "work/planted/{corpus}/{key}"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        planting = _planting(study, corpus)
        return Job(
            settings={"settings": planting},
            needs=Needs(mem_mb=2_000 + round(planting.documents / 1_000)),
        )

    @staticmethod
    def run(settings: Planting, folder: Path) -> Notes:
        from leaklens.studies.controlled import write_planted

        return write_planted(settings, folder)


class Forgetting(Together):
    """What a model is to unlearn, and how. All is empty for ordinary training."""

    unlearning: dict[str, Any] | None = None
    pairs: list[Path] = []
    kinds: list[str] = []
    people: list[str] = []


class Train(Step):
    """Train or fine-tune one model, or make one forget, going on from its last checkpoint."""

    output = "work/trained/{model}/{key}"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        training = _training(study, model)
        held_out, held_out_reading = _held_out(study, training)
        sources: dict[str, Source | list[Source]] = {
            "shards": shards(study, training.corpus),
            "held_out": held_out,
        }
        inputs: dict[str, Path] = {}
        reading, template = study.config.reading(training.corpus), None
        if training.base is not None:
            sources["base"] = model_source(study, training.base)
            inputs["base_card"] = card_file(study, training.base)
            if (
                holds_conversations(study.config, training.corpus)
                and study.config.models[training.base].chat
            ):
                template = chat_key(study, training.base)
        # The corpora count by their content, so that their names are no cause to train again.
        nameless = training.model_copy(update={"corpus": "", "held_out": None})
        job = Job(
            inputs=inputs,
            sources=sources,
            settings={
                "settings": nameless,
                "reading": reading,
                "held_out_reading": held_out_reading,
            },
            unkeyed_inputs=template,
            needs=_training_needs(study, model),
            personal=True,
        )
        if (unlearning := study.config.models[model].unlearn) is None:
            return job
        tasks, people = forgotten_tasks(study.config, model), sorted(set(unlearning.people))
        own = unlearning.model_dump(include={"beta", "retain_weight", "steps"})
        kinds = [study.config.tasks[task].kind_key for task in tasks]
        return replace(
            job,
            inputs={**inputs, "pairs": [pairs_file(study, task) for task in tasks]},
            settings={**job.settings, "unlearning": own, "kinds": kinds},
            # The names decide the key, and are no setting, which the manifest would show.
            options={"people": people},
            unkeyed_inputs=[template, people],
        )

    @staticmethod
    def run(
        model: str,
        shards: list[Path],
        reading: Reading,
        held_out: list[Path],
        held_out_reading: Reading,
        settings: Training,
        runtime: Runtime,
        folder: Path,
        forget: Forgetting,
        base: Path | None = None,
        base_card: Path | None = None,
    ) -> Notes:
        from leaklens.base.storage import PAIRS
        from leaklens.models import model_folders
        from leaklens.models.training import CorpusText, items_to_forget, train_model, unlearn

        start: Path | ModelFolders | None = base
        on_hub = None
        if base_card is not None:
            card = read_card(base_card)
            start = model_folders(str(base), card)
            on_hub = (str(base), card.commit) if card.commit else None
        unseen = CorpusText(held_out, held_out_reading) if held_out else None
        corpus, unlearning, people = CorpusText(shards, reading), forget.unlearning, forget.people
        try:
            if unlearning is None:
                return train_model(corpus, unseen, folder, settings, runtime, start, on_hub)
            assert isinstance(start, ModelFolders)
            items = items_to_forget(list(map(PAIRS.read, forget.pairs)), forget.kinds, people)
            section = Unlearning.of(settings, **unlearning)
            return unlearn(corpus, unseen, items, people, folder, section, runtime, start, on_hub)
        except InputError as error:
            raise InputError(
                f"models.{model}.{'unlearn' if unlearning else 'train'}: {error}"
            ) from error


def planted_shards(study: Study, corpus: str) -> list[Source]:
    """List the shards of a generated corpus."""
    planting = _planting(study, corpus)
    size = round(planting.documents * _BYTES_PER_DOCUMENT / planting.shards)
    return [_planted_file(study, corpus, name, size) for name in planting.shard_names()]


def planted_pairs(study: Study, task: str) -> Source:
    """Find the table of the pairs that were planted for a task."""
    spec = study.config.tasks[task]
    original = study.config.lineage(spec.corpus)[-1]
    if not _planting(study, original).pair_counts().get(spec.kind):
        raise InputError(
            f"tasks.{task}: corpora.{original}.generate plants no pair of the kind {spec.kind}. "
            "Plant some, or remove the task."
        )
    return _planted_file(study, original, Planting.pairs_name(spec.kind))


def trained_model(study: Study, model: str) -> Source:
    """Find the weights of a model that the workflow trains."""
    folder = study.output(Train, model=model)
    size = 2 * _expected_parameters(study, model)  # What `parameter_count` takes a size to mean.
    return Source(folder, study.key(Train, model=model), size, made=(folder,))


def _planting(study: Study, corpus: str) -> Planting:
    planting = study.config.corpora[corpus].generate
    assert planting is not None
    return planting


def _training(study: Study, model: str) -> Training:
    training = study.config.models[model].train
    assert training is not None
    return training


def _planted_file(study: Study, corpus: str, name: str, size: int = 0) -> Source:
    folder = study.output(Plant, corpus=corpus)
    return Source(folder / name, content_key(folder.name, name), size, name=name, made=(folder,))


def _held_out(study: Study, training: Training) -> tuple[list[Source], Reading]:
    if training.held_out is not None:
        return shards(study, training.held_out), study.config.reading(training.held_out)
    original = study.config.lineage(training.corpus)[-1]
    if study.config.corpora[original].generate is None:
        return [], Reading()
    return [_planted_file(study, original, Planting.HELD_OUT)], Reading()


def _expected_parameters(study: Study, model: str) -> int:
    training = _training(study, model)
    if training.base is not None:
        return parameter_count(study, training.base)
    return training.width * (12 * training.layers * training.width + 2 * training.vocabulary)


def _training_needs(study: Study, model: str) -> Needs:
    spec, parameters = study.config.models[model], _expected_parameters(study, model)
    training = _training(study, model)
    weights = _LEARNING_BYTES * parameters / 1e6
    memory = (_LEARNING_BYTES + _CHECKPOINT_BYTES) * parameters
    if training.base and (training.lora or (spec.unlearn and _is_adapter(study, training.base))):
        weights = weight_mb(study, training.base, training.frozen_dtype(parameters))
        memory = round(2 * weights * 1e6)
    gpus = study.cards.needed_for(weights) if spec.gpus is None else spec.gpus
    # A new model is made on one device, and so is each sequence's gradient under `privacy`.
    gpus = min(gpus, 1) if training.base is None or training.privacy else gpus
    gpus = 0 if study.config.device == "cpu" else gpus
    # A token takes four bytes, and about two of a compressed shard.
    memory += min(3 * sum(shard.size for shard in shards(study, training.corpus)), 16 * 10**9)
    return Needs(
        threads=spec.threads or (1 if parameters < 5e6 else 4),
        mem_mb=spec.mem_mb or 4_000 + memory // 10**6,
        spare_minutes=60,
        minutes=spec.minutes,
        gpus=gpus,
        device=study.config.device if gpus else "cpu",
    )


def _is_adapter(study: Study, model: str) -> bool:
    spec = study.config.models[model]
    return bool(base_of(spec) or (spec.train and spec.train.lora))
