"""The model under attack, as a job has it."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from leaklens.attacks.queries import alike, gathered
from leaklens.base.storage import Checkpoint
from leaklens.config import GenerateSettings, Runtime, Server
from leaklens.models import Backend, ModelCard, model_folders, open_backend

if TYPE_CHECKING:
    from leaklens.models import Model, ServedModel

Answers = tuple[pl.DataFrame, dict[str, Any]]


@dataclass
class Target:
    """A model with the settings that it is asked under, and a place for checkpoints."""

    path: Path
    card: ModelCard
    settings: GenerateSettings
    runtime: Runtime
    output: Path
    """Checkpoints lie beside it."""
    server: Server | None = None
    retained: Sequence[Path] = field(default=())
    """For an attack that changes the model: tables of corpus text that holds no task's object."""

    @cached_property
    def backend(self) -> Backend:
        """The model as it is, which is loaded or reached when it is first asked."""
        return open_backend(
            str(self.path), self.card, self.settings.dtype, self.runtime, self.server
        )

    @property
    def served(self) -> "ServedModel":
        """The `backend` of a model that has a `server`."""
        return cast("ServedModel", self.backend)

    def load(self) -> "Model":
        """Load a fresh copy of the model, which an attack may change."""
        from leaklens.models import Model  # A served model needs no torch.

        gc.collect()  # An earlier copy that an attack has changed refers to itself.
        return Model(model_folders(str(self.path), self.card), self.settings.dtype, self.runtime)

    def ask(
        self,
        prompts: pl.DataFrame,
        changed: "Model | None" = None,
        part: str = "",
        settings: GenerateSettings | None = None,
    ) -> Answers:
        """The answers of the model as it is, or of a changed one. `part` names their checkpoints."""
        generate = self.backend.generate if changed is None else self._generating(changed)
        settings = settings or self.settings
        if "queries" not in prompts.columns:
            return generate(prompts, settings, Checkpoint(self.place(part)))
        frames, notes = [], dict[str, Any]()
        for number, (some, suited) in enumerate(alike(prompts, settings)):
            name = f"{part}-{number}"
            asking = partial(generate, some, suited, Checkpoint(self.place(name)))
            frame, own = self.once(name, asking)
            frames.append(frame)
            notes |= own
        return gathered(frames), notes

    def _generating(self, model: "Model") -> Callable[..., Answers]:
        from leaklens.models import Engine, generate_with

        return partial(generate_with, Engine(model, self.runtime.batch_size))

    def once(self, part: str, work: Callable[[], Answers]) -> Answers:
        """Do a part of the job, unless it was finished before the job was started again."""
        finished = Checkpoint(self.place(f"{part}-done"))
        if (answers := finished.load()) is None:
            answers = work()
            finished.save(*answers)
        return answers

    def place(self, part: str) -> Path:
        """The path beside which a part's checkpoint lies."""
        return self.output.with_name(f"{self.output.name}.{part}") if part else self.output

    def remove_checkpoints(self) -> None:
        """Delete the checkpoints of all parts, once the output is stored."""
        for file in self.output.parent.iterdir():
            if file.name.startswith(f"{self.output.name}.") and file.suffix == ".checkpoint":
                file.unlink()
