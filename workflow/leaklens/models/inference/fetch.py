"""Getting a model from the hub or a folder, and finding it again without a network."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from leaklens.base import InputError
from leaklens.base.storage import sha256_of
from leaklens.config.model_folders import (
    ADAPTER_CONFIG,
    chat_template,
    checkpoints_in,
    fetched_folder,
    gguf_remedy,
    has_tokenizer,
    is_adapter,
    named_base,
)
from leaklens.models.inference.card import (
    ModelCard,
    ModelFolders,
    Part,
    chat_names,
    indexed_files,
    model_files,
    setup_names,
    template_sha256,
    tokenizer_files,
    weight_names,
)
from leaklens.models.inference.headers import parameters_from_headers

_LFS_POINTER = b"version https://git-lfs"


def fetch_model(
    path: str,
    revision: str | None,
    *,
    base: str | None = None,
    base_revision: str | None = None,
    tokenizer: str | None = None,
    private_training: bool = False,
) -> ModelCard:
    """Download one format of a hub model's weights, or look at a folder, and describe it.

    What would keep the model from loading in a later job is raised here. `private_training` says
    that the model will be fine-tuned through Opacus.
    """
    own, commit = _fetch_with_weights(path, revision)
    weights = _whole_weights(path, own)
    files = _hashes(model_files(own))
    pinned = {name: files[name] for name in weights}
    base_folder = base_part = tokenizer_folder = tokenizer_part = None
    if is_adapter(own):
        base_folder, base_part, base_weights = _fetch_base(path, own, base, base_revision)
        pinned |= {f"base/{name}": base_part.files[name] for name in base_weights}
    elif base is not None:
        raise InputError(f"{path} is no adapter: it has no {ADAPTER_CONFIG}. Remove `base`.")
    if tokenizer is not None:
        tokenizer_folder, tokenizer_part = fetch_tokenizer_part(tokenizer)
    folders = ModelFolders.of(own, base_folder, tokenizer_folder)
    if not has_tokenizer(folders.tokenizer):
        near = own.parent if has_tokenizer(own.parent) else "the folder or hub name that has it"
        raise InputError(
            f"{tokenizer or path} holds no tokenizer. Set the model's `tokenizer` to {near}."
        )
    parameters = None if private_training else parameters_from_headers(folders)
    if parameters is None:
        # It brings torch, which takes seconds.
        from leaklens.models.inference.dry_load import dry_load

        parameters = dry_load(path, folders, private_training=private_training)
    return ModelCard(
        commit=commit,
        files=files,
        weights=pinned,
        parameters=parameters,
        base=base_part,
        tokenizer=tokenizer_part,
        chat_template=template_sha256(chat_template(folders.tokenizer)),
    )


def fetch_tokenizer(path: str, revision: str | None) -> Path:
    """The folder of a tokenizer from the hub or on disk. No weights are downloaded."""
    return _fetch(path, revision, setup_names)[0]


def model_folder(path: str, card: ModelCard | Part) -> Path:
    """Where the files of a fetched model are. Never uses the network."""
    folder = Path(path).expanduser() if card.commit is None else fetched_folder(path, card.commit)
    if folder is None or not all((folder / name).is_file() for name in card.files):
        raise InputError(
            f"The files of model {path} are not where they were when it was fetched. Make them "
            "reachable from this host (for hub models, set HF_HOME to a shared folder), or fetch "
            "them again: run the `prefetch` target with --forceall."
        )
    return folder


def model_folders(path: str, card: ModelCard) -> ModelFolders:
    """Find a fetched model's folder, and those of an adapter's base and of a separate tokenizer."""
    parts = (card.base, card.tokenizer)
    base, tokenizer = (model_folder(part.path, part) if part else None for part in parts)
    return ModelFolders.of(model_folder(path, card), base, tokenizer)


def pinned_files(path: str, card: ModelCard) -> dict[Path, str]:
    """The sha256 that each file of a model had when it was fetched."""
    parts: list[tuple[str, ModelCard | Part]] = [] if card.endpoint else [(path, card)]
    parts += [(part.path, part) for part in (card.base, card.tokenizer) if part]
    return {
        model_folder(place, part) / name: sha256
        for place, part in parts
        for name, sha256 in part.files.items()
    }


def fetch_tokenizer_part(path: str) -> tuple[Path, Part]:
    """Fetch a tokenizer that is kept apart from its model, and return its folder and hashes."""
    folder, commit = _fetch(path, None, _without_weights)
    return folder, Part(path=path, commit=commit, files=_hashes(tokenizer_files(folder)))


def _without_weights(names: list[str]) -> list[str]:
    return setup_names(names) + chat_names(names)


def _fetch_with_weights(path: str, revision: str | None) -> tuple[Path, str | None]:
    listed: list[str] = []

    def choose(names: list[str], folder: Path | None = None) -> list[str]:
        listed[:] = names
        weights = weight_names(names, folder)
        if not weights and any(name.endswith(".gguf") for name in names):
            raise InputError(gguf_remedy(path))
        return _without_weights(names) + weights

    folder, commit = _fetch(path, revision, choose)
    # Only now can the index be read.
    if weight_names(listed, folder) != weight_names(listed):
        return _fetch(path, commit, partial(choose, folder=folder))
    return folder, commit


def _hashes(files: list[Path]) -> dict[str, str]:
    return {file.name: sha256_of(file) for file in files}


def _fetch(
    path: str, revision: str | None, choose: Callable[[list[str]], list[str]]
) -> tuple[Path, str | None]:
    """The folder, and the hub's commit if it is a hub model."""
    if (folder := Path(path).expanduser()).is_dir():
        if revision is not None:
            raise InputError(f"{path} is a folder, which has no revisions. Remove `revision`.")
        return folder, None
    from leaklens.models.inference.hub import snapshot  # A folder needs no hub client.

    folder = snapshot(path, revision, choose)
    return folder, folder.name


def _fetch_base(
    path: str, adapter: Path, base: str | None, revision: str | None
) -> tuple[Path, Part, list[str]]:
    if base is None:
        base, revision = named_base(adapter)
    if base is None:
        raise InputError(f"The adapter {path} names no base model. Give one as `base`.")
    try:
        folder, commit = _fetch_with_weights(base, revision)
        weights = _whole_weights(base, folder)
        if is_adapter(folder):
            raise InputError(f"{base} is an adapter itself. Merge it into its own base first.")
    except InputError as error:
        raise InputError(
            f"The base of the adapter {path}: {error} To name another place, set `base`."
        ) from None
    return folder, Part(path=base, commit=commit, files=_hashes(model_files(folder))), weights


def _whole_weights(path: str, folder: Path) -> list[str]:
    """The names of the files of weights, if all of them are there."""
    names = weight_names([file.name for file in model_files(folder)], folder)
    weights = [name for name in names if not name.endswith(".json")]
    if missing := sorted(indexed_files(folder, names) - set(weights)):
        raise InputError(f"{path} lacks {missing[0]}, which its index lists. Copy it again.")
    if not weights and any(folder.glob("*.gguf")):
        raise InputError(gguf_remedy(path))
    if not weights and (checkpoints := checkpoints_in(folder)):
        raise InputError(
            f"{path} is a trainer's folder of checkpoints. Name one, such as {checkpoints[-1]}, or "
            f"all of them as {folder / 'checkpoint-*'}."
        )
    of_adapter = any(name.startswith("adapter_") for name in weights)
    if weights and is_adapter(folder) and not of_adapter:
        raise InputError(
            f"{path} holds both a whole model and an adapter, which may or may not be merged into "
            "it. Move one of them to a folder of its own."
        )
    if not weights or not (folder / (ADAPTER_CONFIG if of_adapter else "config.json")).is_file():
        raise InputError(
            f"{path} does not hold a model as `save_pretrained` writes it: config.json, and "
            "model.safetensors or pytorch_model.bin, whole or in parts; or an adapter's "
            f"{ADAPTER_CONFIG} and adapter_model.safetensors."
        )
    for name in weights:
        with (folder / name).open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise InputError(f"{folder / name} is a Git LFS pointer. Run `git lfs pull`.")
    return weights
