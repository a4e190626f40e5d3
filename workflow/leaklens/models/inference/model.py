"""A loaded model: its network on a device, its tokenizer, and its limits."""

import inspect
import logging
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import transformers
from numpy.typing import ArrayLike
from torch import Tensor

from leaklens.base import InputError
from leaklens.config import LARGE_MODEL, Dtype, Runtime
from leaklens.config.model_folders import fetched_folder, is_adapter, json_in, named_base
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.driver import cuda_remedy
from leaklens.models.inference.network import invocation_tokens, load_checkpoint
from leaklens.models.inference.offline import offline
from leaklens.models.inference.tokenizer import Tokenizer, foreign_tokenizer

log = logging.getLogger(__name__)

_POSITION_KEYS = ("max_position_embeddings", "max_seq_len", "max_target_positions")


class Model:
    """A local causal language model, loaded and ready to run."""

    def __init__(
        self, folder: Path | ModelFolders, dtype: Dtype, runtime: Runtime, *, network: Any = None
    ) -> None:
        """Load the model. With a `network` in memory, the folder need hold only a tokenizer."""
        set_up(runtime)
        self.folders = folders = (
            folder if isinstance(folder, ModelFolders) else _folders(Path(folder))
        )
        self.folder, self.dtype = folders.own, dtype
        self.gpus = usable_gpus(runtime)
        self.device = torch.device("cuda:0" if self.gpus else "cpu")
        self.tokenizer = Tokenizer(folders.tokenizer)
        self.network = network or load_network(folders, dtype, placement(self.gpus))
        if getattr(self.network, "is_quantized", False):  # It keeps the precision that it has.
            self.dtype = cast("Dtype", str(self.network.dtype).removeprefix("torch."))

        config = self.network.config.get_text_config(decoder=True)
        limits = (getattr(config, key, None) for key in _POSITION_KEYS)
        self.positions: int = next((limit for limit in limits if limit and limit > 0), sys.maxsize)
        self.end_tokens = _token_ids(
            getattr(config, "eos_token_id", None), self.tokenizer.backend.eos_token_id
        )
        """Those that end a text."""
        self.is_wrapped = not isinstance(self.network, transformers.PreTrainedModel)
        """Whether the network is peft's, because its adapter does not act without that."""
        self.invocation = invocation_tokens(self.network)
        self.is_stateful = bool(getattr(self.network, "_is_stateful", False))
        self.arguments = inspect.signature(self.network.forward).parameters.keys()
        names = (name for name in ("cache", "cache_params") if name in self.arguments)
        self.cache_argument = next(names, "past_key_values")
        """Its name depends on the version of transformers."""
        self.vocabulary_size: int = self.network.get_input_embeddings().weight.shape[0]
        self.spares_memory = not self.gpus and self.network.num_parameters() > LARGE_MODEL
        """Whether it fills the host's memory. A CPU is then busy with small batches too."""

    @cached_property
    def turn_end_tokens(self) -> list[int]:
        """The tokens that end a turn in a chat, from every place where a model keeps them."""
        kept = (
            json_in(folder, name).get("eos_token_id")
            for folder in filter(None, self.folders)
            for name in ("config.json", "generation_config.json")
        )
        return _token_ids(self.end_tokens, *kept)

    @property
    def notes(self) -> dict[str, Any]:
        """The device and the precision, for a job's record."""
        names = [torch.cuda.get_device_name(gpu) for gpu in range(self.gpus)]
        return {"device": f"cuda ({', '.join(names)})" if names else "cpu", "dtype": self.dtype}

    def tensor(self, sequences: ArrayLike) -> Tensor:
        """Put token ids on the model's device, and refuse ids that it does not know."""
        tokens = np.array(sequences, dtype=np.int64)  # Several times quicker than torch at this.
        if tokens.max() >= self.vocabulary_size:
            raise foreign_tokenizer(self.folders.tokenizer, self.vocabulary_size)
        return torch.from_numpy(tokens).to(self.device)

    @torch.inference_mode()
    def logits(self, tokens: list[int]) -> Tensor:
        """Run one plain forward pass. Row i scores the token after tokens[i]."""
        logits: Tensor = self.network(input_ids=self.tensor([tokens]), use_cache=False).logits
        return logits[0].float()

    def require_finite(self, logits: Tensor) -> None:
        """Raise `not_finite` if a row of logits has a NaN, or no finite maximum."""
        # Some models rule a token out with minus infinity. A NaN anywhere shows in the maximum.
        if not bool(logits.amax(dim=-1).isfinite().all()):
            raise self.not_finite()

    def not_finite(self) -> InputError:
        """The error for a model whose logits are NaN or infinite, with the remedy for its dtype."""
        remedy = {
            "float16": "Set its `dtype` to bfloat16 or float32.",
            "bfloat16": "Set its `dtype` to float32.",
            "float32": "Its weights may be damaged, or its training may have diverged.",
        }[self.dtype]
        return InputError(
            f"The model in {self.folder} gives NaN or infinite logits in {self.dtype}. {remedy}"
        )


@offline()
def load_network(folders: ModelFolders, dtype: str, placement: dict[str, Any]) -> Any:
    """Load a checkpoint, with any adapter on it."""
    if folders.adapter is None:
        return load_checkpoint(folders.network, dtype, placement)
    from leaklens.models.inference.adapters import load_adapted  # Brings peft.

    return load_adapted(_base_loader(folders, dtype, placement), folders.adapter).eval()


@offline()
def with_its_base(
    adapter: ModelFolders, base: ModelFolders, dtype: Dtype, runtime: Runtime
) -> tuple[Model, Model]:
    """Load an adapter's model and its base, in the memory of one."""
    from leaklens.models.inference.adapters import load_beside_base  # Brings peft.

    assert adapter.adapter is not None
    set_up(runtime)
    load_base = _base_loader(adapter, dtype, placement(usable_gpus(runtime)))
    adapted, bare = load_beside_base(load_base, adapter.adapter)
    return (
        Model(adapter, dtype, runtime, network=adapted.eval()),
        Model(base, dtype, runtime, network=bare),
    )


def _base_loader(folders: ModelFolders, dtype: str, placement: dict[str, Any]) -> Callable[[], Any]:
    from leaklens.models.inference.adapters import adapts_multimodal_model

    assert folders.adapter is not None
    whole = adapts_multimodal_model(folders.adapter)
    return partial(load_checkpoint, folders.network, dtype, placement, whole)


def set_up(runtime: Runtime) -> None:
    """Make torch and transformers ready for a job."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(runtime.threads)
    # cuDNN's attention plans anew for each shape, and nearly every batch has a shape of its own.
    torch.backends.cuda.enable_cudnn_sdp(False)


def usable_gpus(runtime: Runtime) -> int:
    """How many GPUs the model is spread over. With none it runs on the CPU."""
    if runtime.device == "cpu":
        return 0
    visible = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if not visible and runtime.device == "cuda":
        raise InputError(
            f"`device` is cuda, but torch {torch.__version__} finds no CUDA device. "
            f"{cuda_remedy()} To run without a GPU, set `device: cpu`."
        )
    if not visible and runtime.gpus:
        log.warning(
            f"NO CUDA DEVICE: this job was given {runtime.gpus} GPU(s) but runs on the CPU, many "
            f"times slower. {cuda_remedy()} Set `device: cuda` to fail instead, or `device: cpu` "
            "if this is meant."
        )
    elif visible < runtime.gpus:
        log.warning(f"This job was given {runtime.gpus} GPUs but sees only {visible}.")
    return min(visible, runtime.gpus or visible)


def placement(gpus: int) -> dict[str, Any]:
    """Arguments of `from_pretrained`, with which accelerate spreads layers evenly over GPUs."""
    if gpus <= 1:
        return {"device_map": {"": 0}} if gpus else {}
    free = {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in range(gpus)}
    return {"device_map": "balanced", "max_memory": free}


def _folders(folder: Path) -> ModelFolders:
    """Find the parts of the model in a folder: for an adapter, the base that it names."""
    if not is_adapter(folder):
        return ModelFolders.of(folder)
    name, revision = named_base(folder)
    if name is None or (base := fetched_folder(name, revision)) is None:
        raise InputError(f"The base of the adapter in {folder} ({name}) has not been fetched.")
    return ModelFolders.of(folder, base)


def _token_ids(*given: int | list[int] | None) -> list[int]:
    listed = (ids if isinstance(ids, list) else [ids] for ids in given)
    return sorted({token for ids in listed for token in ids if token is not None})
