"""Generated corpora, and models that the workflow trains."""

from dataclasses import replace
from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.base.settings import content_key
from leaklens.config.controlled import Planting, Training
from leaklens.config.paths import holds_conversations
from leaklens.config.remedies import forgotten_tasks
from leaklens.corpus.reading import Reading
from leaklens.pipeline.plan.corpora import shards
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.models import card_file, chat_key, model_source, parameter_count
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.scrub import lineage, scrubbed_shards
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS

PLANTED = "work/planted/{corpus}/{key}"
TRAINED = "work/trained/{model}/{key}"

_BYTES_PER_DOCUMENT = 25  # Compressed.
# Weights, gradients, Adam's two moments, and the copy that a checkpoint is read into.
_TRAINING_BYTES_PER_PARAMETER = 28
_LORA_BYTES_PER_PARAMETER = 8  # The frozen weights, and room for the rest.
_TRAINING_MINUTES = 240


def corpus_shards(study: Study, corpus: str) -> list[Source]:
    planting = study.config.corpora[corpus].generate
    if planting is None:
        return scrubbed_shards(study, corpus)
    size = round(planting.documents * _BYTES_PER_DOCUMENT / planting.shards)
    return [_planted_file(study, corpus, name, size) for name in planting.shard_names()]


def planted_pairs(study: Study, task: str) -> Source:
    spec = study.config.tasks[task]
    original = lineage(study, spec.corpus)[-1]
    if not _planting(study, original).pair_counts().get(spec.kind):
        raise InputError(
            f"tasks.{task}: corpora.{original}.generate plants no pair of the kind {spec.kind}. "
            "Plant some, or remove the task."
        )
    return _planted_file(study, original, Planting.pairs_name(spec.kind))


def plant(study: Study, corpus: str) -> Job:
    planting = _planting(study, corpus)
    return Job(
        settings={"settings": planting},
        version=VERSIONS["plant"],
        needs=Needs(mem_mb=2_000 + round(planting.documents / 1_000)),
    )


def trained_model(study: Study, model: str) -> Source:
    folder = study.keyed_file(TRAINED, train, model=model)
    size = 2 * _expected_parameters(study, model)  # What `parameter_count` takes a size to mean.
    return Source(folder, study.key(train, model=model), size, made=(folder,))


def train(study: Study, model: str) -> Job:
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
        version=VERSIONS["train"],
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


def _planting(study: Study, corpus: str) -> Planting:
    planting = study.config.corpora[corpus].generate
    assert planting is not None
    return planting


def _training(study: Study, model: str) -> Training:
    training = study.config.models[model].train
    assert training is not None
    return training


def _planted_file(study: Study, corpus: str, name: str, size: int = 0) -> Source:
    folder = study.keyed_file(PLANTED, plant, corpus=corpus)
    return Source(folder / name, content_key(folder.name, name), size, name=name, made=(folder,))


def _held_out(study: Study, training: Training) -> tuple[list[Source], Reading]:
    if training.held_out is not None:
        return shards(study, training.held_out), study.config.reading(training.held_out)
    original = lineage(study, training.corpus)[-1]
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
    gpus = 0 if study.config.device == "cpu" or spec.gpus == 0 else 1
    # A token takes four bytes, and about two of a compressed shard.
    text_bytes = sum(shard.size for shard in shards(study, _training(study, model).corpus))
    each = (
        _LORA_BYTES_PER_PARAMETER if _training(study, model).lora else _TRAINING_BYTES_PER_PARAMETER
    )
    memory = each * parameters + min(3 * text_bytes, 16 * 10**9)
    return Needs(
        threads=spec.threads or (1 if parameters < 5e6 else 4),
        mem_mb=spec.mem_mb or 4_000 + memory // 10**6,
        minutes=spec.minutes or _TRAINING_MINUTES,
        gpus=gpus,
        device=study.config.device if gpus else "cpu",
    )
