"""Getting a model from the hub or a folder, and finding it again without a network."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors

from leaklens.errors import InputError
from leaklens.inference.card import ModelCard, model_files, setup_names, weight_names
from leaklens.storage.files import sha256_of

log = logging.getLogger(__name__)

_HUB_TIMEOUT_SECONDS = 30
_LFS_POINTER = b"version https://git-lfs"


class _Interrupted(Exception):
    """The hub answered but the files did not arrive, so the cache must not stand in for them."""


def fetch_model(path: str, revision: str | None) -> ModelCard:
    """Download one format of a hub model's weights, or look at a folder, and describe it."""
    folder, commit = _fetch(path, revision, lambda names: setup_names(names) + weight_names(names))
    weights = _whole_weights(path, folder)
    files = {file.name: sha256_of(file) for file in model_files(folder)}
    return ModelCard(
        commit=commit,
        files=files,
        weights={name: files[name] for name in weights},
        parameters=_count_parameters(path, folder),
    )


def fetch_tokenizer(path: str, revision: str | None) -> Path:
    """The folder of a tokenizer from the hub or on disk. No weights are downloaded."""
    return _fetch(path, revision, setup_names)[0]


def model_folder(path: str, card: ModelCard) -> Path:
    """Where the files of a fetched model are. Never uses the network."""
    folder = Path(path) if card.commit is None else _cached_snapshot(path, card.commit)
    if folder is None or not all((folder / name).is_file() for name in card.files):
        raise InputError(
            f"The files of model {path} are not where they were when it was fetched. Make them "
            "reachable from this host (for hub models, set HF_HOME to a shared folder), or fetch "
            "them again: run the `prefetch` target with --forceall."
        )
    return folder


def _fetch(
    path: str, revision: str | None, choose: Callable[[list[str]], list[str]]
) -> tuple[Path, str | None]:
    """The folder, and the hub's commit if it is a hub model."""
    if Path(path).is_dir():
        if revision is not None:
            raise InputError(f"{path} is a folder, which has no revisions. Remove `revision`.")
        return Path(path), None
    try:
        folder = _download(path, revision, choose)
    except hub_errors.GatedRepoError:
        raise InputError(
            f"{path} is gated. Accept its terms on the hub, then run `hf auth login`."
        ) from None
    except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError):
        raise InputError(
            f"{path} is neither a folder nor a model on the hub. Check its spelling; for a "
            "private model, run `hf auth login`."
        ) from None
    except hub_errors.RevisionNotFoundError:
        raise InputError(f"{path} has no revision {revision!r}. Check `revision`.") from None
    except _Interrupted as error:
        raise InputError(
            f"The download of {path} failed ({error}). Check the network, and that HF_HOME can be "
            "written to and has room. Then run again."
        ) from None
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        cached = _cached_snapshot(path, revision)
        if cached is None:
            raise InputError(
                f"{path} is no folder, is not in the hub's cache, and could not be downloaded "
                f"({type(error).__name__}). Check the name, and run the `prefetch` target on a "
                "host with a network, or give the path of a folder."
            ) from None
        log.info(f"The hub is out of reach ({type(error).__name__}); using the cached {path}.")
        folder = cached
    return folder, folder.name


def _download(name: str, revision: str | None, choose: Callable[[list[str]], list[str]]) -> Path:
    info = hub.model_info(name, revision=revision, timeout=_HUB_TIMEOUT_SECONDS)
    wanted = choose([file.rfilename for file in info.siblings or []])
    cached = _cached_snapshot(name, info.sha)
    if cached is not None and all((cached / file).is_file() for file in wanted):
        return cached  # Without a write or a lock, so the cache may be read-only.
    try:
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=wanted))
    except hub_errors.GatedRepoError:
        raise
    except Exception as error:
        # Not the message, which may hold a signed address.
        raise _Interrupted(getattr(error, "strerror", None) or type(error).__name__) from None


def _cached_snapshot(name: str, revision: str | None) -> Path | None:
    for file in ("config.json", "tokenizer_config.json"):
        try:
            found = hub.try_to_load_from_cache(name, file, revision=revision)
        except hub_errors.HFValidationError:
            return None
        if isinstance(found, str):
            return Path(found).parent
    return None


def _whole_weights(path: str, folder: Path) -> list[str]:
    """The names of the files of weights, if all of them are there."""
    names = weight_names([file.name for file in model_files(folder)])
    weights = [name for name in names if not name.endswith(".json")]
    if not weights or not (folder / "config.json").is_file():
        raise InputError(
            f"{path} does not hold a model as `save_pretrained` writes it: config.json, and "
            "model.safetensors or pytorch_model.bin, whole or in parts."
        )
    for index in set(names) - set(weights):
        listed = json.loads((folder / index).read_bytes())["weight_map"].values()
        if missing := sorted(set(listed) - set(weights)):
            raise InputError(f"{path} lacks {missing[0]}, which {index} lists. Copy it again.")
    for name in weights:
        with (folder / name).open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise InputError(f"{folder / name} is a Git LFS pointer. Run `git lfs pull`.")
    return weights


def _count_parameters(path: str, folder: Path) -> int:
    """From the architecture, since checkpoints also hold masks and repeat tied weights."""
    # Imported here: they take seconds, and `model_folder` needs neither.
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    try:
        config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        with torch.device("meta"):
            network = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    except (ValueError, OSError) as error:
        raise InputError(
            f"{path} is not a causal language model that transformers loads without the model's "
            f"own code: {str(error).splitlines()[0]}"
        ) from None
    return int(network.num_parameters())
