"""A loaded model: its network on a device, its tokenizer, and its limits."""

import logging
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig

from leaklens.config.inference import Dtype, Runtime
from leaklens.errors import InputError
from leaklens.inference.tokenizer import Tokenizer

log = logging.getLogger(__name__)

_POSITION_KEYS = ("max_position_embeddings", "max_seq_len", "max_target_positions")


class Model:
    def __init__(self, folder: Path, dtype: Dtype, runtime: Runtime) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(runtime.threads)
        self.folder, self.dtype = folder, dtype
        self.gpus = usable_gpus(runtime)
        self.device = torch.device("cuda:0" if self.gpus else "cpu")
        self.tokenizer = Tokenizer(folder)
        self.network = _load_network(folder, dtype, self.gpus)

        config = self.network.config.get_text_config(decoder=True)
        limits = (getattr(config, key, None) for key in _POSITION_KEYS)
        self.positions: int = next((limit for limit in limits if limit and limit > 0), sys.maxsize)
        ends = getattr(config, "eos_token_id", None)
        ends = [*(ends if isinstance(ends, list) else [ends]), self.tokenizer.backend.eos_token_id]
        self.end_tokens: list[int] = sorted({token for token in ends if token is not None})
        self.vocabulary_size: int = self.network.get_input_embeddings().weight.shape[0]

    @property
    def notes(self) -> dict[str, Any]:
        names = [torch.cuda.get_device_name(gpu) for gpu in range(self.gpus)]
        return {"device": f"cuda ({', '.join(names)})" if names else "cpu", "dtype": self.dtype}

    def tensor(self, sequences: list[list[int]] | list[tuple[int, ...]]) -> Tensor:
        tokens = torch.tensor(sequences)
        if int(tokens.max()) >= self.vocabulary_size:
            raise InputError(
                f"The tokenizer in {self.folder} gives ids beyond the {self.vocabulary_size:,} "
                "that the model knows. Save the model with the tokenizer that it was trained with."
            )
        return tokens.to(self.device)

    @torch.inference_mode()
    def logits(self, tokens: list[int]) -> Tensor:
        """One plain forward pass: row i scores the token after tokens[i]."""
        logits: Tensor = self.network(input_ids=self.tensor([tokens]), use_cache=False).logits
        return logits[0].float()

    def require_finite(self, logits: Tensor) -> None:
        # Some models rule a token out with minus infinity. A NaN anywhere shows in the maximum.
        if bool(logits.amax(dim=-1).isfinite().all()):
            return
        remedy = {
            "float16": "Set its `dtype` to bfloat16 or float32.",
            "bfloat16": "Set its `dtype` to float32.",
            "float32": "Its weights may be damaged, or its training may have diverged.",
        }[self.dtype]
        raise InputError(
            f"The model in {self.folder} gives NaN or infinite logits in {self.dtype}. {remedy}"
        )


def usable_gpus(runtime: Runtime) -> int:
    """How many GPUs the model is spread over. With none it runs on the CPU."""
    if runtime.device == "cpu":
        return 0
    visible = torch.cuda.device_count() if torch.cuda.is_available() else 0
    advice = "Check the driver, CUDA_VISIBLE_DEVICES and that torch is a CUDA build"
    if not visible and runtime.device == "cuda":
        raise InputError(
            f"`device` is cuda, but torch {torch.__version__} finds no CUDA device. {advice}, "
            "or set `device: cpu`."
        )
    if not visible and runtime.gpus:
        log.warning(
            f"NO CUDA DEVICE: this job was given {runtime.gpus} GPU(s) but runs on the CPU, many "
            f"times slower. {advice}. Set `device: cuda` to fail instead, or `device: cpu` if "
            "this is meant."
        )
    elif visible < runtime.gpus:
        log.warning(f"This job was given {runtime.gpus} GPUs but sees only {visible}.")
    return min(visible, runtime.gpus or visible)


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU's allocator and some CUDA libraries raise a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, (torch.OutOfMemoryError, MemoryError)) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def too_large(folder: Path) -> InputError:
    return InputError(
        f"The model in {folder} does not fit in memory, even with one sequence at a time. Give it "
        "more `gpus` or more memory, or set its `dtype` to bfloat16."
    )


def placement(gpus: int) -> dict[str, Any]:
    """Arguments of `from_pretrained`, with which accelerate spreads layers evenly over GPUs."""
    if gpus <= 1:
        return {"device_map": {"": 0}} if gpus else {}
    free = {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in range(gpus)}
    return {"device_map": "balanced", "max_memory": free}


def _load_network(folder: Path, dtype: Dtype, gpus: int) -> Any:
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=getattr(torch, dtype),
            generation_config=GenerationConfig(),
            local_files_only=True,
            trust_remote_code=False,
            output_loading_info=True,
            **placement(gpus),
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise too_large(folder) from None
        raise InputError(
            f"The model in {folder} does not load: {str(error).strip().splitlines()[0]}"
        ) from None
    network, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"The checkpoint in {folder} lacks {len(missing)} of the model's weights, such as "
            f"{missing[0]}, so they would be random. Save the whole causal model, with its head."
        )
    if "disk" in getattr(network, "hf_device_map", {}).values():
        raise too_large(folder)
    # `generate` fills in from here whatever a call leaves unset.
    network.generation_config = GenerationConfig()
    return network.eval()
