"""The `models:` of an audit: which they are, their control, and how they are run or reached."""

import glob
import sys
from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from leaklens.base import InputError
from leaklens.config import LARGE_MODEL, Config, Model, by_step, network_folder
from leaklens.config.model_folders import (
    checkpoints_in,
    fetched_folder,
    has_tokenizer,
    stays_quantized,
    stored_dtype,
)
from leaklens.models import open_served, read_card, working_parameters
from leaklens.pipeline import Study, card_file, visible_gpus

MODEL = "model"
Section = dict[str, dict[str, Any]]


def audited_models(options: Namespace) -> Section:
    """Describe the models that the command names. Several are the checkpoints of one series."""
    shared: dict[str, Any] = {}
    if options.layout:
        shared["layout"] = place_of(options.layout) if "." in options.layout else options.layout
    if options.endpoint:
        return {MODEL: _served(options) | shared}
    if options.served_tokenizer:
        raise InputError("--served-tokenizer is for a model at --endpoint. Give that too.")
    places = list(dict.fromkeys(place for entry in options.models for place in _places(entry)))
    if len(places) == 1:
        return {MODEL: _local(places[0]) | shared}
    steps = by_step(places, "MODEL", "Name checkpoints of one training, or audit each by itself.")
    return {
        f"{MODEL}-{step}": {**_local(place), "series": MODEL, "step": step, **shared}
        for step, place in steps.items()
    }


def place_of(name: str) -> str:
    """Make a path absolute, so that the config runs from any folder. A hub name stays."""
    path = Path(name).expanduser()
    return str(path.absolute()) if path.exists() else name


def _places(entry: str) -> list[str]:
    path = Path(entry).expanduser()
    if glob.has_magic(entry) and not path.exists():
        found = [match for match in sorted(glob.glob(str(path))) if Path(match).is_dir()]  # noqa: PTH207
        if not found:
            raise InputError(f"{entry} matches no folder. Check the path.")
        return list(map(place_of, found))
    if path.is_dir() and (checkpoints := checkpoints_in(path)):
        print(
            f"{entry} is a trainer's folder, so its last checkpoint is audited: {checkpoints[-1]}. To "
            f"audit all {len(checkpoints)}, name '{path / 'checkpoint-*'}'.",
            file=sys.stderr,
        )
        return [place_of(str(checkpoints[-1]))]
    return [place_of(entry)]


def _local(place: str) -> dict[str, Any]:
    """A trainer may save the tokenizer once, beside its checkpoints."""
    folder = Path(place)
    is_checkpoint = folder.is_dir() and folder.name.startswith("checkpoint-")
    if is_checkpoint and not has_tokenizer(folder) and has_tokenizer(folder.parent):
        return {"path": place, "tokenizer": str(folder.parent)}
    return {"path": place}


def _served(options: Namespace) -> dict[str, Any]:
    if len(options.models) > 1:
        raise InputError("--endpoint takes one MODEL, its name on that server.")
    # Nothing shows that the model behind a name is still the one that an earlier audit asked.
    asked = f"asked {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
    section = {"path": options.models[0], "endpoint": options.endpoint, "revision": asked}
    return section | ({"tokenizer": place_of(own)} if (own := options.served_tokenizer) else {})


def find_served_tokenizer(models: Section, spec: Model) -> None:
    """Name the tokenizer that the server says its model came with, if that is on this host."""
    if spec.server and spec.path and not spec.tokenizer:
        with suppress(InputError):  # Fetching the model says what is wrong.
            place = open_served(spec.server, spec.path).abilities.tokenizer_place()
            models[MODEL] |= {"tokenizer": place} if place else {}


def gives_probabilities(study: Study) -> bool:
    """Find out, and say, whether the pass will have probabilities."""
    if not (spec := study.config.models.get(MODEL)) or not (spec.server and spec.path):
        return True
    tokenizer = read_card(card_file(study, MODEL)).tokenizer
    if open_served(spec.server, spec.path, tokenizer).scores_prompts:
        print(f"The server scores prompts, with the tokenizer {spec.tokenizer}.", file=sys.stderr)
        return True
    hint = "" if tokenizer else " If it scores prompts, as vLLM does, give --served-tokenizer."
    print(f"The server's answers are compared with the records.{hint}", file=sys.stderr)
    return False


def runs_on_gpu(options: Namespace) -> bool:
    """Whether model jobs get a GPU: this host's, or a cluster's."""
    return options.gpus != 0 and (options.profile != "local" or bool(visible_gpus()))


def choose_devices(models: Section, config: Config, options: Namespace) -> None:
    """Give each local model its `dtype` and `gpus`. On a CPU float32 is the quickest, where it fits."""
    on_gpu = runs_on_gpu(options)
    for name, section in models.items():
        if (folder := network_folder(config.models[name])) is None:
            continue
        is_large = (working_parameters(folder) or 0) > LARGE_MODEL
        section["dtype"] = options.dtype or (
            stored_dtype(folder) if on_gpu or is_large else "float32"
        )
        if stays_quantized(folder):
            section["dtype"] = stored_dtype(folder)
        if options.gpus is not None:
            section["gpus"] = options.gpus


def choose_control(values: dict[str, Any], config: Config) -> None:
    """Add a control, and say which it is.

    An adapter's base is in `config` already. Another model's card may name its own.
    """
    control = next(iter(config.controls()), None)
    spec = config.models[config.audited()[0]]
    base = None if control or spec.endpoint or not spec.path else _base_in_card(spec.path)
    if base and fetched_folder(base):
        values["models"][control := "control"] = {"path": base, "control": True}
    if control is None:
        print(
            "There is no control, so whatever the model gives out counts against it, even what any "
            f"model knows or would guess. To tell the two apart, give --control {base or 'MODEL'}, "
            "the model from before this training.",
            file=sys.stderr,
        )
        return
    print(f"The control is {base or config.models[control].path}.", file=sys.stderr)
    if "membership" in values:
        values["membership"]["reference"] = control


def _base_in_card(path: str) -> str | None:
    """Only a hub name: a folder could be an earlier checkpoint of the same training."""
    from huggingface_hub import metadata_load

    folder = fetched_folder(path)
    try:
        card = metadata_load(folder / "README.md") if folder else None
    except (OSError, ValueError, yaml.YAMLError):
        return None
    base = (card or {}).get("base_model")
    base = base[0] if isinstance(base, list) and len(base) == 1 else base
    return base if isinstance(base, str) and not Path(base).expanduser().exists() else None
