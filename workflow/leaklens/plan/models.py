"""Which files a model is, and what a job with it needs."""

import math
import re
from functools import cache
from pathlib import Path

from leaklens.config.paths import is_folder_model, local_path
from leaklens.inference.card import ModelCard, model_files
from leaklens.plan import makers
from leaklens.plan.job import Job, Needs, Source
from leaklens.plan.study import Study
from leaklens.plan.versions import VERSIONS
from leaklens.settings import content_key

CARD = "work/models/{model}/{key}.json"
MODELS = "work/models.parquet"
MODELS_TABLE = "tables/models.csv"

_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])", re.IGNORECASE)
_GUESSED_PARAMETERS = 10**9
_USABLE_GPU_MEMORY = 0.8  # The rest is for activations and the cache.


@cache
def model_source(study: Study, model: str) -> Source:
    spec = study.config.models[model]
    if spec.path is None:
        return makers.MODELS["train"](study, model)
    if is_folder_model(spec.path):
        folder = local_path(spec.path)
        return study.ledger.folder(folder, model_files(folder))
    return Source(Path(spec.path), content_key(spec.path, spec.revision))


def card_file(study: Study, model: str) -> Path:
    return study.keyed_file(CARD, fetch_model, model=model)


def fetch_model(study: Study, model: str) -> Job:
    return Job(
        sources={"model": model_source(study, model)},
        settings={"revision": study.config.models[model].revision},
        options={"name": model},
        version=VERSIONS["model_card"],
        fetches=True,
    )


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
    if named := _SIZE_IN_NAME.findall(spec.path or ""):
        number, unit = named[-1]
        return round(float(number) * (1e9 if unit.lower() == "b" else 1e6))
    return _GUESSED_PARAMETERS


def model_needs(study: Study, model: str) -> Needs:
    spec, parameters = study.config.models[model], parameter_count(study, model)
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
