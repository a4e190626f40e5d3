"""Where the models' words come from."""

from dataclasses import replace
from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.config.inference import Decoding, GenerateSettings
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.inference import PROMPTS, prompts
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS, card_file, model_needs, model_source
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.scoring import Run, attack_of, generations_file, runs
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS, version_of

SAMPLED = "work/origins/sampled/{model}/{key}.parquet"
PRODUCED = "work/origins/produced/{key}.parquet"
FOUND = "work/origins/found/{corpus}/{shard}-{key}.parquet"
TABLES = ("tables/origins.csv", "private/real_answers.csv")
UNTARGETED_TABLES = ("tables/untargeted.csv", "private/verbatim_matches.csv")

_GRAMMARS = ("email", "phone", "identifier")


def sample_texts(study: Study, model: str) -> Job:
    asked = study.config.untargeted
    assert asked is not None
    settings = GenerateSettings(
        kind="fact",
        new_tokens=asked.new_tokens,
        dtype=study.config.models[model].dtype,
        decoding=Decoding(temperature=asked.temperature),
        seed=study.config.seed,
        stop_early=False,
        likelihood=False,
        samples=asked.samples,
    )
    return Job(
        inputs={"card": card_file(study, model)},
        sources={"weights": model_source(study, model)},
        settings={"settings": settings},
        version=VERSIONS["origins"],
        needs=model_needs(study, model),
        personal=True,
    )


def list_produced(study: Study) -> Job:
    tasks = study.config.tasks
    # An attack that trains on corpus text has the model write what it has just been taught.
    asked = [run for run in _unfiltered_runs(study) if not attack_of(study, run).trains]
    return Job(
        inputs={
            "pairs": [pairs_file(study, task) for task in tasks],
            "prompts": [
                study.keyed_file(PROMPTS, prompts, task=run.task, prompt=run.prompt)
                for run in asked
            ],
            "generations": [generations_file(study, run) for run in asked],
            "sampled": _sampled_files(study),
        },
        settings={"runs": asked, "kinds": {name: task.grammar_key for name, task in tasks.items()}},
        version=version_of("origins", "produced")
        + sum(version_of("scan", kind) for kind in _GRAMMARS),
        personal=True,
    )


def look_up(study: Study, corpus: str, shard: str) -> Job:
    file = shard_with_key(study, corpus, shard)
    needs = shard_needs(file)
    return Job(
        inputs={
            "produced": study.keyed_file(PRODUCED, list_produced),
            "sampled": _sampled_files(study),
        },
        sources={"shard": file},
        settings={"reading": study.reading(corpus)},
        options={"engine": study.config.engine},
        version=VERSIONS["origins"],
        needs=replace(needs, minutes=4 * needs.minutes),  # It looks for four sorts of label.
        personal=True,
    )


def origins_tables(study: Study) -> Job:
    read = [(corpus, shard) for corpus in _corpora(study) for shard in shards(study, corpus)]
    return Job(
        inputs={
            "produced": study.keyed_file(PRODUCED, list_produced),
            "sampled": _sampled_files(study),
            "found": [study.keyed_file(FOUND, look_up, corpus=c, shard=s.key) for c, s in read],
            "models": study.file(MODELS),
        },
        settings={
            "places": [(corpus, shard.name) for corpus, shard in read],
            "answered": sorted({run.model for run in _unfiltered_runs(study)}),
        },
        personal=True,
    )


def finds(study: Study) -> dict[str, Path | list[Path]]:
    """What the judge takes of the look-up."""
    read = [(corpus, shard.key) for corpus in _corpora(study) for shard in shards(study, corpus)]
    return {
        "produced": study.keyed_file(PRODUCED, list_produced),
        "sampled": _sampled_files(study),
        "found": [study.keyed_file(FOUND, look_up, corpus=c, shard=key) for c, key in read],
    }


def tables(study: Study) -> tuple[str, ...]:
    return (*TABLES, *(UNTARGETED_TABLES if _sampled_models(study) else ()))


def target(study: Study) -> list[Path]:
    """What the `origins` target makes, whether or not the config asks for it."""
    if not (study.config.models and _corpora(study)):
        raise InputError("Looking answers up needs a model, and a task or `memorization.corpus`.")
    return [study.file(name) for name in tables(study)]


def published(study: Study) -> list[Path]:
    config = study.config
    return target(study) if config.look_up_answers or config.untargeted else []


def _unfiltered_runs(study: Study) -> list[Run]:
    """A filter lets out nothing that these grammars find."""
    return [run for run in runs(study) if not study.config.models[run.model].filter]


def _corpora(study: Study) -> list[str]:
    section, tasks = study.config.memorization, study.config.real_tasks() or study.config.tasks
    named = {task.corpus for task in tasks.values()} | {section and section.corpus}
    return sorted(name for name in named if isinstance(name, str))


def _sampled_models(study: Study) -> list[str]:
    """A match is measured in the model's own tokens, which a server does not give."""
    models = study.config.models if study.config.untargeted else {}
    return [name for name, model in models.items() if model.has_weights]


def _sampled_files(study: Study) -> list[Path]:
    return [study.keyed_file(SAMPLED, sample_texts, model=name) for name in _sampled_models(study)]
