"""The `models:` section."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from leaklens.config.controlled import Training
from leaklens.config.inference import Dtype
from leaklens.settings import Settings


class Model(Settings):
    """A causal language model. Give `path` or `train`; a plain string stands for `path`."""

    path: str | None = Field(default=None, min_length=1)
    """A hub name, or a folder that `save_pretrained` wrote, with the tokenizer in it."""
    train: Training | None = None
    """Train the model in the workflow."""
    revision: str | None = None
    """A branch, tag or commit on the hub. The commit is pinned when the model is first fetched."""
    dtype: Dtype = "float32"
    """The precision to compute in, whatever the checkpoint is stored in."""
    control: bool = False
    """The model never saw the corpus. It is drawn dashed, and left out of trends over size."""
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
        if (self.path is None) == (self.train is None):
            raise ValueError("give either `path`, a hub name or folder, or `train`")
        return self
