"""What the models learned of the canaries."""

from pathlib import Path

from leaklens.config.paths import holds_conversations
from leaklens.pipeline.plan.canaries import BY_COPIES, EPSILON, drawn_file, section_of, trials
from leaklens.pipeline.plan.corpora import shards
from leaklens.pipeline.plan.counting import COUNTS, SCAN, scan, scan_of
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.gate import disclosure_inputs
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS, card_file, chat_key, model_needs, model_source
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS

RECOUNT = "work/canaries/{task}/recount/{corpus}/{shard}-{key}.parquet"
SCORES = "work/canaries/{corpus}/scores/{model}/{key}.parquet"
FIGURE = "figures/exposure_vs_copies"


def recount_canaries(study: Study, task: str, corpus: str, shard: str) -> Job:
    return scan_of(study, task, corpus, shard)


def score_canaries(study: Study, corpus: str, model: str) -> Job:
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
        version=VERSIONS["canary_scores"],
        needs=model_needs(study, model),
        personal=True,
    )


def canary_tables(study: Study) -> Job:
    config, described = study.config, list[dict[str, object]]()
    files: dict[str, list[Path]] = {"drawn": [], "scans": [], "scores": []}

    def place(name: str, file: Path) -> int:
        """Each file is an input once, and a trial says which are its own."""
        if file not in files[name]:
            files[name].append(file)
        return files[name].index(file)

    def scored(corpus: str, model: str | None) -> int | None:
        if model is None or not _gives_probabilities(study, model):
            return None
        return place("scores", study.keyed_file(SCORES, score_canaries, corpus=corpus, model=model))

    for task, model in trials(study):
        corpus = config.tasks[task].corpus
        counted_in, attested = _trained_on(study, model, corpus)
        first = len(files["scans"])
        known = next((one for one in described if one["counted"] == (task, counted_in)), None)
        files["scans"] += [] if known else _scans(study, task, counted_in)
        described.append(
            {
                "model": model,
                "corpus": corpus,
                "counted": (task, counted_in),
                "attested": attested,
                "delta": section_of(study, corpus).delta,
                "drawn": place("drawn", drawn_file(study, corpus)),
                "scans": known["scans"] if known else (first, len(files["scans"])),
                "scores": scored(corpus, model),
                "control": scored(corpus, _control(study, task, model)),
            }
        )
    personal = [name for name, task in config.real_tasks().items() if task.personal]
    return Job(
        inputs={
            **files,
            "counts": [study.file(COUNTS, task=task) for task in personal],
            "models": study.file(MODELS),
            **disclosure_inputs(study),
        },
        settings={"trials": described},
        personal=True,
    )


def published(study: Study) -> list[Path]:
    if not trials(study):
        return []
    return [study.file(BY_COPIES), study.file(EPSILON), *figure_files(study, FIGURE)]


def _gives_probabilities(study: Study, model: str) -> bool:
    return study.config.models[model].has_weights


def _control(study: Study, task: str, model: str) -> str | None:
    models = study.config.models
    controls = (name for name in study.config.models_of(task) if models[name].control)
    local = (name for name in controls if _gives_probabilities(study, name))
    return None if models[model].control else next(local, None)


def _trained_on(study: Study, model: str, marked: str) -> tuple[str, bool]:
    """The corpus to count in, and whether that is known to be what the trainer read."""
    config, spec = study.config, study.config.models[model]
    if spec.trained_on:
        return spec.trained_on, marked not in config.lineage(spec.trained_on)
    if made_from := spec.unlearn or spec.filter:
        return _trained_on(study, made_from.model, marked)
    return (spec.train.corpus, True) if spec.train else (marked, False)


def _scans(study: Study, task: str, corpus: str) -> list[Path]:
    keys = [shard.key for shard in shards(study, corpus)]
    if corpus == study.config.tasks[task].corpus:
        return [study.keyed_file(SCAN, scan, task=task, shard=key) for key in keys]
    which = {"task": task, "corpus": corpus}
    return [study.keyed_file(RECOUNT, recount_canaries, shard=key, **which) for key in keys]
