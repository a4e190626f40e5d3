"""Fetching the models and listing them: which files a model is, and what a job with it needs."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.attacks import MAX_TUNED_WHOLE
from leaklens.base import InputError, content_key
from leaklens.base.storage import write_json
from leaklens.config import Dtype, Runtime, Server, is_folder_model, local_path, network_folder
from leaklens.config import Model as ModelSection
from leaklens.config.model_folders import is_adapter, named_base, stays_quantized
from leaklens.models import ModelCard, chat_files, model_files, read_card, tokenizer_files
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import makers
from leaklens.verdict import Remark, words

if TYPE_CHECKING:
    from leaklens.models import Model

log = logging.getLogger(__name__)

MODELS_FILE = "work/models.parquet"

_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])", re.IGNORECASE)
_GUESSED_PARAMETERS = 10**9


class FetchModel(Step):
    """Get a model's files, and pin its commit and hashes in a card."""

    output = "work/models/{model}/{key}.json"
    version = 1
    fetches = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        spec = study.config.models[model]
        trainings = (other.train for other in study.config.models.values() if other.train)
        return Job(
            sources={"model": model_source(study, model)},
            settings={"revision": spec.revision},
            # The source's key stands for the base, the tokenizer and the endpoint.
            options={
                "name": model,
                "parts": spec.model_dump(include={"base", "base_revision", "tokenizer"}),
                "server": spec.server,
                "private_training": any(t.base == model and t.privacy for t in trainings),
            },
        )

    @staticmethod
    def run(
        model: Path,
        revision: str | None,
        name: str,
        card: Path,
        parts: dict[str, Any],
        server: Server | None,
        private_training: bool,
    ) -> Notes:
        from leaklens.models import fetch_model, served_card

        try:
            if server is None:
                pinned = fetch_model(
                    str(model), revision, private_training=private_training, **parts
                )
            else:
                pinned = served_card(server, str(model), parts.get("tokenizer"))
        except InputError as error:
            raise InputError(f"models.{name}: {error}") from error
        fetched = pinned.model_dump(exclude_defaults=True)
        write_json(card, fetched)
        return fetched


class ModelsTable(Step):
    """List the models by size."""

    output = "tables/models.csv"

    @staticmethod
    def plan(study: Study) -> Job:
        models = study.config.models
        return Job(
            inputs={"cards": card_files(study)},
            settings={
                "described": [
                    {
                        "model": name,
                        "path": spec.path,
                        "revision": spec.revision,
                        "dtype": spec.dtype,
                        "control": spec.control,
                        "series": spec.series,
                        "step": spec.step,
                        "chat": spec.chat,
                        "raw_tasks": _tasks_without_chat(study, name),
                    }
                    for name, spec in models.items()
                ]
            },
        )

    @staticmethod
    def run(
        cards: list[Path], described: list[dict[str, object]], models: Path, table: Path
    ) -> None:
        from leaklens.base.storage import MODELS, write_csv
        from leaklens.studies.association import asked_raw_only, models_by_size

        pinned = [read_card(card) for card in cards]
        frame, raw = models_by_size(described, pinned), asked_raw_only(described, pinned)
        for one in raw:
            log.warning(words(Remark.of("raw_prompts_only", **one)))
        MODELS.write(frame, models, notes={"asked_raw_only": raw} if raw else None)
        write_csv(frame, table)

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        return [study.output(cls)] if study.config.models else []


def card_file(study: Study, model: str) -> Path:
    """Give the card of a model, or of the one behind its filter."""
    return study.output(FetchModel, model=study.config.unfiltered(model))


def card_files(study: Study) -> list[Path]:
    """List the card of every model, in the config's order."""
    return [card_file(study, model) for model in study.config.models]


@cache
def model_source(study: Study, model: str) -> Source:
    """Find a model's weights, with a key for all the files that it is made of."""
    spec = study.config.models[model]
    if spec.filter:
        return model_source(study, spec.filter.model)
    if spec.path is None:
        return makers.MODELS["train"](study, model)
    if spec.endpoint is not None:
        parts = (
            [_part_source(study, spec.tokenizer, None, tokenizer_files)] if spec.tokenizer else []
        )
        served = (spec.endpoint, spec.path, spec.revision)
        return Source(Path(spec.path), content_key(*served, *(part.key for part in parts)))
    own, *others = (_part_source(study, *part) for part in _parts(spec))
    if not others:
        return own
    # With their places, because the card says where they are.
    key = content_key(own.key, [(str(other.path), other.key) for other in others])
    watched = {path: seen for part in (own, *others) for path, seen in part.watched.items()}
    # An adapter's own size says nothing of the model's.
    size = others[0].size if spec.base or is_adapter(own.path) else own.size
    return Source(own.path, key, size, watched=watched)


@cache
def chat_key(study: Study, model: str) -> list[str]:
    """Give keys for the templates and end tokens in a model's folders. A hub's commit pins its own."""
    spec = study.config.models[model]
    if spec.path is None or spec.endpoint is not None:
        return []
    places = [place for place, _, _ in _parts(spec) if is_folder_model(place)]
    return [_part_source(study, place, None, chat_files).key for place in places]


def parameter_count(study: Study, model: str) -> int:
    """Count a model's parameters: exactly once it is fetched, and until then by a guess."""
    spec = study.config.models[model]
    if (card := card_file(study, model)).exists():
        return read_card(card).parameters
    if spec.billion_parameters is not None:
        return round(spec.billion_parameters * 1e9)
    if size := model_source(study, model).size:
        return size // 2  # As if stored in half precision, which errs on the safe side.
    return guessed_parameters(spec)


def guessed_parameters(spec: ModelSection) -> int:
    """Guess a model's size from its name, or its base's."""
    places = (
        [place for place, _, files in _parts(spec) if files is model_files] if spec.path else []
    )
    if named := _SIZE_IN_NAME.findall(" ".join(places)):
        number, unit = named[-1]
        return round(float(number) * (1e9 if unit.lower() == "b" else 1e6))
    return _GUESSED_PARAMETERS


def model_threads(parameters: int) -> int:
    """Give the number of threads from which a model of this size gains."""
    return 1 if parameters < 50e6 else 4


def weight_mb(study: Study, model: str, dtype: Dtype | None = None) -> float:
    """Give the megabytes that a model's weights take once it is loaded, by default in its `dtype`."""
    spec = study.config.models[model]
    folder = network_folder(spec)
    if folder and stays_quantized(folder):
        return sum(file.stat().st_size for file in model_files(folder)) / 1e6
    return parameter_count(study, model) * (4 if (dtype or spec.dtype) == "float32" else 2) / 1e6


def model_needs(study: Study, model: str, beside_mb: float = 0) -> Needs:
    """Size a job that loads a model, and other weights of `beside_mb`."""
    spec, parameters = study.config.models[model], parameter_count(study, model)
    if spec.endpoint is not None:
        return Needs(mem_mb=spec.mem_mb or 2_000, spare_minutes=240, minutes=spec.minutes)
    weights = weight_mb(study, model) + beside_mb
    gpus = study.cards.needed_for(weights) if spec.gpus is None else spec.gpus
    if study.config.device == "cpu":
        gpus = 0
    # On a CPU, a small float32 model keeps a second, packed copy of its weights.
    packed = min(weights, 6_400) if spec.dtype == "float32" else 0
    return Needs(
        threads=spec.threads or model_threads(parameters),
        mem_mb=spec.mem_mb or 4_000 + round(1.25 * weights + packed),
        spare_minutes=10,
        minutes=spec.minutes,
        gpus=gpus,
        more_gpus_on_retry=spec.gpus is None and study.cards.filled_by(weights) > gpus / 2,
        device=study.config.device if gpus else "cpu",
        batch_size=spec.batch_size,
    )


def training_needs(study: Study, model: str, needs: Needs) -> Needs:
    """Size a job in which an attacker trains the model."""
    spec, parameters = study.config.models[model], parameter_count(study, model)
    # Gradients and Adam's two averages, of the weights or of an adapter, and a batch's activations.
    more_mb = round(16 * min(parameters, MAX_TUNED_WHOLE) / 1e6)
    return replace(
        needs,
        mem_mb=spec.mem_mb or needs.mem_mb + more_mb,
        more_gpus_on_retry=spec.gpus is None and parameters > MAX_TUNED_WHOLE,
        own_submission=True,
    )


def _parts(spec: ModelSection) -> list[tuple[str, str | None, Callable[[Path], list[Path]]]]:
    """List the model itself, any base and any tokenizer: each one's place, revision and files."""
    assert spec.path is not None
    base, revision = spec.base, spec.base_revision
    if base is None and is_adapter(local_path(spec.path)):
        base, revision = named_base(local_path(spec.path))
    parts = [
        (spec.path, spec.revision, model_files),
        (base, revision, model_files),
        (spec.tokenizer, None, tokenizer_files),
    ]
    return [(place, revision, files) for place, revision, files in parts if place is not None]


def _part_source(
    study: Study, place: str, revision: str | None, files: Callable[[Path], list[Path]]
) -> Source:
    if is_folder_model(place):
        return study.ledger.folder(local_path(place), files(local_path(place)))
    return Source(Path(place), content_key(place, revision))


def _tasks_without_chat(study: Study, model: str) -> list[str]:
    config = study.config
    return [
        name
        for name, task in config.tasks.items()
        if model in config.models_of(name)
        and not any(task.prompts[prompt].is_chat for prompt in config.prompts_for(name, model))
    ]


def load_pinned(weights: Path, card: Path, dtype: Dtype, runtime: Runtime) -> "tuple[Model, Notes]":
    """Load the model that a card pins, and give the notes that say which weights those are."""
    from leaklens.models import Model, model_folders

    pinned = read_card(card)
    return Model(model_folders(str(weights), pinned), dtype, runtime), pinned_notes(pinned)


def pinned_notes(card: ModelCard) -> Notes:
    """Give the notes that say which weights a job used."""
    return {"model_commit": card.commit, "weights": card.weights}
