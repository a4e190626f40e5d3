"""Which files a model is, and what a job with it needs."""

import math
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from leaklens.base.settings import content_key
from leaklens.config.expansion import tokenizer_folder
from leaklens.config.model_folders import (
    ADAPTER_CONFIG,
    chat_template,
    fetched_folder,
    is_adapter,
    json_in,
    longest_batched,
    named_base,
)
from leaklens.config.models import Model
from leaklens.config.paths import is_folder_model, local_path
from leaklens.models.inference.card import ModelCard, chat_files, model_files, tokenizer_files
from leaklens.models.inference.thinking import thinks_regardless
from leaklens.pipeline.plan import makers
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import version_of

CARD = "work/models/{model}/{key}.json"
MODELS = "work/models.parquet"
MODELS_TABLE = "tables/models.csv"

_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])", re.IGNORECASE)
_ENDS = (
    *("lm_head", "embed_out", "model.embed_tokens", "model.language_model.embed_tokens"),
    *("transformer.wte", "transformer.word_embeddings", "gpt_neox.embed_in", "backbone.embeddings"),
)
_UNBATCHED = ("minimax", "openai-gpt", "prophetnet", "recurrent_gemma", "rwkv", "xlm")
_GUESSED_PARAMETERS = 10**9
_USABLE_GPU_MEMORY = 0.8  # The rest is for activations and the cache.


@cache
def model_source(study: Study, model: str) -> Source:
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


def _parts(spec: Model) -> list[tuple[str, str | None, Callable[[Path], list[Path]]]]:
    """The model itself, any base and any tokenizer: each one's place, revision and files."""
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


@cache
def chat_key(study: Study, model: str) -> list[str]:
    """Stands for the templates and end tokens in a model's folders. A hub's commit pins its own."""
    spec = study.config.models[model]
    if spec.path is None or spec.endpoint is not None:
        return []
    places = [place for place, _, _ in _parts(spec) if is_folder_model(place)]
    return [_part_source(study, place, None, chat_files).key for place in places]


@cache
def asking_cases(study: Study, model: str, chat: bool) -> list[str]:
    """Which corrections of generations concern the model."""
    spec = study.config.models[model]
    if spec.endpoint is not None:
        return ["served"]
    if spec.train and spec.train.base in study.config.models:
        return asking_cases(study, spec.train.base, chat)
    folder = tokenizer_folder(spec) if chat else None
    return ["thinking"] if folder and thinks_regardless(chat_template(folder) or "") else []


def length_cases(study: Study, model: str, tokens: float) -> list[str]:
    """The correction for sequences that may have so many tokens."""
    limit = longest_batched(_network_config(study, model))
    return ["long"] if limit and tokens > limit else []


def slow_path(study: Study, model: str) -> str | None:
    """What the model runs one at a time, as far as its files tell. A job finds out for itself."""
    spec, config = study.config.models[model], _network_config(study, model)
    folder = spec.path and not spec.endpoint and fetched_folder(spec.path, spec.revision)
    if config.get("model_type") in _UNBATCHED or (
        folder and json_in(folder, ADAPTER_CONFIG).get("alora_invocation_tokens")
    ):
        return "all sequences"
    return (
        f"sequences of more than {limit:,} tokens" if (limit := longest_batched(config)) else None
    )


@cache
def _network_config(study: Study, model: str) -> dict[str, Any]:
    """Empty while the model is not fetched."""
    spec = study.config.models[model]
    if spec.train and spec.train.base in study.config.models:
        return _network_config(study, spec.train.base)
    if spec.path is None or spec.endpoint is not None:
        return {}
    folder = fetched_folder(spec.path, spec.revision)
    if folder and is_adapter(folder):
        name, revision = (spec.base, spec.base_revision) if spec.base else named_base(folder)
        folder = fetched_folder(name, revision) if name else None
    return json_in(folder, "config.json") if folder else {}


def card_file(study: Study, model: str) -> Path:
    return study.keyed_file(CARD, fetch_model, model=study.config.unfiltered(model))


def fetch_model(study: Study, model: str) -> Job:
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
        # All that a model's jobs store is keyed by its card.
        version=version_of("model_card", *["adapter"] * _was_misloaded(spec)),
        fetches=True,
    )


def _was_misloaded(spec: Model) -> bool:
    """Whether it is an adapter that needs peft's own model, or changes weights that are shared."""
    folder = spec.path and not spec.endpoint and fetched_folder(spec.path, spec.revision)
    if not folder or not is_adapter(folder):
        return False
    config = json_in(folder, ADAPTER_CONFIG)
    if config.get("alora_invocation_tokens"):
        return True
    name, revision = (spec.base, spec.base_revision) if spec.base else named_base(folder)
    base = (
        json_in(found, "config.json") if (found := name and fetched_folder(name, revision)) else {}
    )
    is_tied = (base.get("text_config", {}) | base).get("tie_word_embeddings", True)
    targets = config.get("target_modules") or []
    if isinstance(targets, str):  # A pattern.
        targets = [end for end in _ENDS if re.fullmatch(targets, end)]
    ends = {name.rpartition(".")[2] for name in _ENDS}
    named = ".".join([*targets, *(config.get("target_parameters") or [])]).split(".")
    shares = config.get("layer_replication") or (is_tied and not ends.isdisjoint(named))
    return spec.dtype == "float32" and bool(shares)


def _tasks_without_chat(study: Study, model: str) -> list[str]:
    config = study.config
    return [
        name
        for name, task in config.tasks.items()
        if model in config.models_of(name)
        and not any(task.prompts[prompt].is_chat for prompt in config.prompts_for(name, model))
    ]


def models_table(study: Study) -> Job:
    models = study.config.models
    return Job(
        inputs={"cards": [card_file(study, model) for model in models]},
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


def parameter_count(study: Study, model: str) -> int:
    """Exact once the model is fetched, and until then an estimate."""
    spec = study.config.models[model]
    if (card := card_file(study, model)).exists():
        return ModelCard.model_validate_json(card.read_text()).parameters
    if spec.billion_parameters is not None:
        return round(spec.billion_parameters * 1e9)
    if size := model_source(study, model).size:
        return size // 2  # As if stored in half precision, which errs on the safe side.
    places = (
        [place for place, _, files in _parts(spec) if files is model_files] if spec.path else []
    )
    if named := _SIZE_IN_NAME.findall(" ".join(places)):
        number, unit = named[-1]
        return round(float(number) * (1e9 if unit.lower() == "b" else 1e6))
    return _GUESSED_PARAMETERS


def model_needs(study: Study, model: str) -> Needs:
    spec, parameters = study.config.models[model], parameter_count(study, model)
    if spec.endpoint is not None:
        return Needs(mem_mb=spec.mem_mb or 2_000, minutes=spec.minutes or 240)
    weight_mb = parameters * (4 if spec.dtype == "float32" else 2) / 1e6
    gpus_filled = weight_mb / (study.site.gpu_memory_gb * 1_000 * _USABLE_GPU_MEMORY)
    gpus = max(math.ceil(gpus_filled), 1) if spec.gpus is None else spec.gpus
    if study.config.device == "cpu":
        gpus = 0
    return Needs(
        threads=spec.threads or (1 if parameters < 50e6 else 4),
        # On a CPU, a small model keeps a second, packed copy of its weights.
        mem_mb=spec.mem_mb or 4_000 + round(1.25 * weight_mb + min(weight_mb, 6_400)),
        minutes=spec.minutes or 60 + round(20 * parameters / 1e9),
        gpus=gpus,
        more_gpus_on_retry=spec.gpus is None and gpus_filled > gpus / 2,
        device=study.config.device if gpus else "cpu",
        batch_size=spec.batch_size,
    )
