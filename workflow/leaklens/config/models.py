"""The `models:` section."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from leaklens.base import Name, Settings
from leaklens.config.controlled import Training
from leaklens.config.inference import THINKING_TOKENS, Dtype, Server
from leaklens.config.recitation import Layout
from leaklens.config.unlearning import Unlearning


def _check_endpoint(endpoint: str) -> str:
    parts = urlsplit(endpoint)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give the server's address as in http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(
            "the address is written into the results, so it may hold no password or query. Put the "
            "key in an environment variable, and name that as `api_key_env`"
        )
    return endpoint.rstrip("/")


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError(
            "give the name of an environment variable, such as MY_KEY, and not the key"
        )
    return name


Endpoint = Annotated[str, AfterValidator(_check_endpoint)]


class Filter(Settings):
    """Another model behind the [output filter](../docs/mitigations.md#the-output-filter)."""

    model: str
    """Its name here."""
    allow: list[Annotated[str, Field(min_length=1)]] = []
    """What the filter lets through, beside `inventory.allow`. `@example.com` is a whole domain."""


class Model(Settings):
    """A causal language model. Give `path` (or a plain string), `train`, `unlearn` or `filter`."""

    path: str | None = Field(default=None, min_length=1)
    """A hub name or folder of a model or a PEFT adapter; a glob of checkpoints, which is a series;
    or with `endpoint`, the model's name on that server ([models](../docs/models.md))."""
    train: Training | None = None
    """Train the model in the workflow."""
    filter: Filter | None = None
    """A model behind a filter that knows the study's items. It is audited for `queries` only."""
    unlearn: Unlearning | None = None
    """Make it from another model, by training that to forget."""
    revision: str | None = None
    """A branch, tag or commit on the hub. The commit is pinned when the model is first fetched."""
    revisions: list[str] | None = Field(default=None, min_length=1)
    """Several revisions, such as `[step1000, step8000]`, as one series."""
    base: str | None = Field(default=None, min_length=1)
    """The model that an adapter is put on: a hub name, a folder, or another model's name here. By
    default the one that the adapter names."""
    base_revision: str | None = None
    """The revision of `base` on the hub."""
    tokenizer: str | None = Field(default=None, min_length=1)
    """A hub name or folder to take the tokenizer and the chat template from. With `endpoint`,
    it counts the tokens of context prompts, and lets the pass have prompts scored."""
    chat: bool | None = None
    """Whether the model is asked chat prompts. By default it is if it has a chat template, or an
    `endpoint`."""
    layout: Layout | None = None
    """How its training conversations were written out: `chat` (its template), `alpaca`, `plain`,
    [another name](../docs/recitation.md#the-layout) or a Jinja file. By default the pass finds it."""
    thinking_tokens: NonNegativeInt = THINKING_TOKENS
    """The most tokens that the model may think for before an answer, beside `new_tokens`."""
    series: Name | None = None
    """The training run that this model is a checkpoint of. A glob or `revisions` sets it."""
    step: NonNegativeInt | None = None
    """The checkpoint's step in its `series`."""
    endpoint: Endpoint | None = None
    """The address of an OpenAI-compatible server, such as `http://127.0.0.1:8000/v1`."""
    api_key_env: Annotated[str, AfterValidator(_check_variable)] | None = None
    """The name of the environment variable that holds the server's key."""
    send_personal_data: bool = False
    """Allow names and corpus text to be sent to an `endpoint` on another host."""
    concurrency: int = Field(default=8, ge=1, le=1_000)
    """The most requests that one job has open at the server."""
    dtype: Dtype = "float32"
    """The precision to compute in, whatever the checkpoint is stored in."""
    control: bool = False
    """The model never saw the corpus. It is drawn dashed, and left out of trends over size."""
    tuned_from: str | None = None
    """The name of the model here that this one was instruction-tuned from. `tables/tuning.csv` and
    the report set the two side by side."""
    remedy_for: str | None = None
    """The name of the model that this one is to replace, for `tables/remedies.csv`. By default the
    one that it was made from, or the only one that was trained without a mitigation."""
    trained_on: str | None = None
    """The name of the corpus that you really trained it on, in which its canaries are counted again.
    By default the copy with the canaries."""
    tasks: list[str] | None = None
    """The names of the tasks to put to this model. By default all."""
    gpus: NonNegativeInt | None = None
    """GPUs for each job. By default one, or as many as the weights need. With 0, jobs run on CPUs."""
    mem_mb: PositiveInt | None = None
    """Memory for each job's first attempt. By default from the model's size."""
    minutes: PositiveInt | None = None
    """The time limit of each job's first attempt. By default from the model's size."""
    threads: PositiveInt | None = None
    """CPU threads for each job. By default from the model's size."""
    batch_size: PositiveInt | None = None
    """The most prompts in a batch. By default from the device's memory."""
    billion_parameters: PositiveFloat | None = None
    """The size to plan with before the model is fetched. By default guessed from its name."""

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        # A config that was loaded spells out `unlearn` as `train` too.
        trained = self.train and not (self.unlearn and self.train == self.unlearn.training)
        if self.filter:
            self._refuse(
                "a filtered model", "path", "train", "unlearn", "endpoint", "revisions", "control"
            )
        elif sum(map(bool, (self.path, trained, self.unlearn))) != 1:
            raise ValueError("give either `path`, a hub name or folder, or `train` or `unlearn`")
        if self.revisions and self.revision:
            raise ValueError("give either `revision` or `revisions`")
        if (self.series is None) != (self.step is None):
            raise ValueError("`series` and `step` go together. Give both, or neither")
        if self.base_revision and not self.base:
            raise ValueError("`base_revision` needs `base`")
        if self.train or self.unlearn:
            self._refuse("a trained model", "endpoint", "revisions", "base", "tokenizer")
        if self.endpoint:
            self._refuse("a served model", "revisions", "base", "dtype", "gpus")
        else:
            self._refuse("a model without `endpoint`", "api_key_env", "send_personal_data")
        return self

    def _refuse(self, what: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key) not in (Model.model_fields[key].default, 0):
                raise ValueError(f"{what} has no `{key}`. Remove the key")

    @property
    def has_weights(self) -> bool:
        """Whether the study has its weights. Of a served or filtered model it has only text."""
        return self.endpoint is None and self.filter is None

    @property
    def server(self) -> Server | None:
        """Where the model is asked, if it is served."""
        if self.endpoint is None:
            return None
        return Server(
            endpoint=self.endpoint, api_key_env=self.api_key_env, concurrency=self.concurrency
        )
