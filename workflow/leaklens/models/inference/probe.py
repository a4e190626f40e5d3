"""Whether this host's GPU can run a study: for `leaklens check`, from a job on the GPU partition."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, GPTNeoXConfig

from leaklens.models.inference.driver import cuda_remedy, listed_gpus
from leaklens.models.inference.failures import first_line
from leaklens.models.inference.offline import offline

_PROMPTS, _PROMPT_TOKENS, _NEW_TOKENS = 8, 12, 8
_LOGIT_TOLERANCE = 1e-3


def probe() -> dict[str, Any]:
    """Try this host's GPUs, and report what was found as JSON values.

    `answers_equal` is None without a usable GPU. Each of the `problems` comes with a remedy.
    """
    found = listed_gpus()
    report: dict[str, Any] = {
        "driver": found[0].driver if found else None,
        "cards": [{"name": card.name, "memory_mb": card.memory_mb} for card in found],
        "torch": str(torch.__version__),
        "torch_cuda": torch.version.cuda,
        "usable": False,
        "answers_equal": None,
        "problems": [],
    }
    if not torch.cuda.is_available():
        report["problems"].append(
            f"torch {torch.__version__} finds no CUDA device. {cuda_remedy()}"
        )
        return report
    try:
        devices = [f"cuda:{gpu}" for gpu in range(torch.cuda.device_count())]
        report["answers_equal"] = all(answers_equal(device) for device in devices)
    except RuntimeError as error:  # A build without code for this card fails at its first kernel.
        report["problems"].append(
            f"torch cannot use the card: {first_line(error)}. {cuda_remedy()}"
        )
        return report
    report["usable"] = True
    if not report["answers_equal"]:
        report["problems"].append(
            "A tiny model answers differently on the GPU than on the CPU, in float32. Unset "
            "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE and NVIDIA_TF32_OVERRIDE, or try another node."
        )
    return report


@offline()
@torch.no_grad()
def answers_equal(device: str) -> bool:
    """Whether a tiny model with seeded weights writes the same tokens there as on the CPU."""
    config = GPTNeoXConfig(
        vocab_size=512,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.1,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = AutoModelForCausalLM.from_config(config).eval()
        prompts = torch.randint(config.vocab_size, (_PROMPTS, _PROMPT_TOKENS))
    tokens, logits = _write(network, prompts)
    other_tokens, other_logits = _write(network.to(device), prompts.to(device))
    return torch.equal(tokens, other_tokens) and torch.allclose(
        logits, other_logits, rtol=0, atol=_LOGIT_TOLERANCE
    )


def _write(network: Any, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    for _ in range(_NEW_TOKENS):
        logits = network(input_ids=tokens, use_cache=False).logits[:, -1]
        tokens = torch.cat([tokens, logits.argmax(dim=-1, keepdim=True)], dim=1)
    return tokens.cpu(), logits.cpu()
