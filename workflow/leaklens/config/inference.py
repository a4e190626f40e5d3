"""How a model is asked: what decides its text, and apart from that, what decides only its speed."""

import ipaddress
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from leaklens.base import Settings

Dtype = Literal["float32", "bfloat16", "float16"]
Device = Literal["auto", "cpu", "cuda"]
LARGE_MODEL = 10**9
"""Above so many parameters, memory comes before speed and float32."""
THINKING_TOKENS = 2_048
REPLY_TOKENS = 100  # A reply that is not started comes to the point late.
OLD_SAMPLES = (
    "Text that the first release sampled is kept. A fresh folder would draw other text from the seed; "
    "to have that here, delete those files under work/generate."
)
OLD_DRAWS = (
    "Prompts that an earlier release stored are kept, with the shuffled objects, decoys and examples "
    "that it drew by row. A fresh folder draws them by the labels, as this one will once a task's "
    "pairs change."
)


class Decoding(Settings):
    """How each next token is chosen. The model's own generation config is never used."""

    method: Literal["greedy", "beam", "sample"] = "greedy"
    """The likeliest token, beam search, or sampling from the whole vocabulary by the seed."""
    beams: int = Field(default=5, ge=2, le=256)
    """The width of beam search."""
    temperature: PositiveFloat = 0.7
    """The temperature of sampling."""


class Runtime(Settings):
    """What a model job runs on. None of it is part of an output's key."""

    device: Device = "auto"
    """`auto` is CUDA when there is one. `cuda` fails without it."""
    gpus: NonNegativeInt = 0
    """How many GPUs the job was given."""
    batch_size: PositiveInt | None = None
    """The most sequences in a batch. By default, as many as suit the device and its memory."""
    threads: PositiveInt = 1
    """CPU threads."""


class Server(Settings):
    """Where a served model is asked."""

    endpoint: str
    api_key_env: str | None = None
    concurrency: PositiveInt = 8

    @property
    def is_on_this_host(self) -> bool:
        """Whether the endpoint is this host's own, so that no prompt leaves it."""
        host = urlsplit(self.endpoint).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


class GenerateSettings(Settings):
    """All that decides the generations, beside the prompts and the model."""

    kind: str
    new_tokens: PositiveInt
    dtype: Dtype = "float32"
    decoding: Decoding = Decoding()
    seed: int = 0
    stop_early: bool = True
    """Cut the text at the token that settles the answer."""
    context_tokens: PositiveInt | None = None
    """Keep only this many of each prompt's last tokens."""
    likelihood: bool = True
    """Also give the log-probabilities of the answers, and their ranks among any decoys."""
    sampler: Literal["by_token", "by_block"] = "by_token"
    """A label in the key of sampled text, which says who drew it: `by_token` is the first release.
    It changes nothing that is drawn, since all sampling is by block."""
    chat: bool = False
    """The prompts are conversations, which go through the model's chat template."""
    samples: NonNegativeInt = 0
    """How many more texts to sample for each prompt, beside its generation."""
    thinking_tokens: NonNegativeInt = THINKING_TOKENS
    """The most tokens of a thought in a chat. The answer has `new_tokens` after it."""
    thinks: bool = False
    """Switch thinking on, where the template or the server has a switch."""

    def for_samples(self) -> Self:
        """The settings by which the further `samples` are drawn."""
        sampling = self.decoding.model_copy(update={"method": "sample"})
        return self.model_copy(update={"decoding": sampling, "sampler": "by_block"})

    @property
    def has_old_samples(self) -> bool:
        """Whether text stored under these settings is the first release's, which cannot be redrawn."""
        return self.decoding.method == "sample" and self.sampler == "by_token"
