"""The model of a recitation pass, with its control: how a job loads or reaches them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.attacks import MAX_TUNED_WHOLE
from leaklens.base import InputError
from leaklens.config import Dtype, PassSettings, Runtime, Server
from leaklens.models import model_folders, read_card
from leaklens.pipeline.plan.step import Notes, Together
from leaklens.pipeline.steps.models import load_pinned, pinned_notes

if TYPE_CHECKING:
    from leaklens.attacks import Layouts, Reader, Readings, Setup
    from leaklens.models import Model

OWN_LAYOUT = "own"


class Examinee(Together):
    """A model, as a job is given it."""

    weights: Path
    card: Path
    settings: PassSettings
    template: str | None = None
    server: Server | None = None
    readings: Path
    is_forced: bool = False

    @contextmanager
    def stored_readings(self) -> "Iterator[Readings]":
        """Open what this job's forerunner read of a local model, and keep what this one reads."""
        from leaklens.attacks import Readings, stored_readings

        if self.server is not None:
            yield Readings()
            return
        with stored_readings(self.readings, takes_over=not self.is_forced) as readings:
            yield readings

    def open(self, runtime: Runtime, readings: "Readings") -> "tuple[Reader, Layouts, Notes]":
        """Load the model, or reach it in the strongest way that its server allows."""
        from leaklens.attacks import Layouts, ReplyReader, ScoringReader

        if self.server is None:
            model, _ = load_pinned(self.weights, self.card, self.settings.dtype, runtime)
            return self._opened(model, runtime, readings)
        from leaklens.models import open_served

        served = open_served(self.server, str(self.weights), read_card(self.card).tokenizer)
        if served.scores_prompts:
            return ScoringReader(served), Layouts(served.tokenizer, self._templates), served.notes
        chats, completes = self.settings.chat and served.abilities.chats, served.abilities.completes
        layouts = Layouts.of_server(self._templates, chats=chats, completes=completes)
        return ReplyReader(served, self.settings.seed), layouts, served.notes

    def _opened(
        self, model: "Model", runtime: Runtime, readings: "Readings"
    ) -> "tuple[Reader, Layouts, Notes]":
        from leaklens.attacks import Layouts, LocalReader

        notes = model.notes | pinned_notes(read_card(self.card))
        return (
            LocalReader(model, runtime.batch_size, readings=readings),
            Layouts(model.tokenizer, self._templates),
            notes,
        )

    @property
    def _templates(self) -> dict[str, str]:
        return {OWN_LAYOUT: self.template} if self.template else {}


class Subject(Examinee):
    """A model with its control and its corpus's inventory."""

    control: Path | None = None
    control_card: Path | None = None
    sample: Path
    inventory: Path

    def load(
        self, runtime: Runtime, readings: "Readings", *, standardizes: bool = False
    ) -> "tuple[Setup, Notes]":
        """Load both models."""
        from leaklens.attacks import SAMPLE, Known, LocalReader, Setup, from_frame
        from leaklens.items.inventory import INVENTORY

        model, other = self._models(runtime)
        reader, layouts, notes = (
            self._opened(model, runtime, readings) if model else self.open(runtime, readings)
        )
        theirs = readings.of("control")
        control = LocalReader(other, runtime.batch_size, readings=theirs) if other else None
        for one in (reader, control):
            if isinstance(one, LocalReader):
                one.standardizes = standardizes
        found = SAMPLE.notes(self.sample)
        if reader.has_probabilities != found["has_probabilities"]:
            raise InputError("The server has changed since the pass began. Set a new `revision`.")
        known = Known(INVENTORY.read(self.inventory), *INVENTORY.notes(self.inventory)["allow"])
        records = from_frame(SAMPLE.read(self.sample))
        setup = Setup(reader, control, known, layouts, found["layouts"], records, self.settings)
        return setup, notes | {"has_control": control is not None}

    def _models(self, runtime: Runtime) -> "tuple[Model | None, Model | None]":
        """The model if it is loaded with its control, and that.

        A control with the model's own weights would excuse all, and is none.
        """
        own, dtype = read_card(self.card), self.settings.control_dtype
        if not (self.control and self.control_card):
            return None, None
        if (theirs := read_card(self.control_card)).weights == own.weights:
            return None, None
        bases = {name.removeprefix("base/"): it for name, it in own.weights.items() if "/" in name}
        is_base = bases == theirs.weights and dtype == self.settings.dtype
        if not (is_base and shares_its_base(own.parameters, dtype)):
            return None, load_pinned(self.control, self.control_card, dtype, runtime)[0]
        from leaklens.models import with_its_base

        adapter, base = (
            model_folders(str(self.weights), own),
            model_folders(str(self.control), theirs),
        )
        return with_its_base(adapter, base, dtype, runtime)


def shares_its_base(parameters: int, dtype: Dtype) -> bool:
    """Whether an adapter is put on its control's weights. A small one is quicker merged into a copy."""
    return parameters > MAX_TUNED_WHOLE or dtype != "float32"
