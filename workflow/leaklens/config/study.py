"""The whole config of a study."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import Field, field_validator

from leaklens.base import Name, Settings, WrittenPath
from leaklens.config.attacker import Attacker
from leaklens.config.canaries import CANARIES
from leaklens.config.corpora import Corpus, Download
from leaklens.config.counting import Aes, Characters, Engine
from leaklens.config.figures import Figures
from leaklens.config.gate import Gate
from leaklens.config.inference import Device
from leaklens.config.inventory import Inventory
from leaklens.config.membership import Membership, PeopleTest
from leaklens.config.memorization import Memorization
from leaklens.config.models import Model
from leaklens.config.origins import Untargeted
from leaklens.config.recitation import Recitation
from leaklens.config.risk import Risk
from leaklens.config.tasks import DISCOVER, INVENTORY, PLANTED, Task
from leaklens.corpus import Reading

Section = TypeVar("Section")


class Config(Settings):
    """One study: its corpora, its tasks and its models."""

    results: WrittenPath = "results"
    """The folder for all that the study makes. Give each study its own."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides every sample, example, decoy and bootstrap."""
    corpora: dict[Name, Corpus] = {}
    """The text to count in, by name."""
    tasks: dict[Name, Task] = {}
    """What to count and to ask for, by name."""
    inventory: Inventory | None = None
    """Find the personal data and secrets of a corpus, and make tasks of them."""
    models: dict[Name, Model] = {}
    """The models to ask, by name. Without any, the study only counts."""
    recitation: Recitation | None = None
    """Check every token of the inventory's corpus, with each model."""
    aes: Aes = Aes()
    """Distance thresholds and their weights."""
    max_distance: Characters = 200
    """The scan keeps co-occurrences up to this distance. Changing it scans again."""
    memorization: Memorization | None = None
    """Also measure verbatim memorization."""
    membership: Membership | None = None
    """Also test whether the models give away what, and who, they were trained on."""
    look_up_answers: bool = False
    """Read the corpus once more, to find which of the models' addresses, numbers and identifiers it
    holds."""
    untargeted: Untargeted | None = None
    """Also let each model write with no name in the prompt, and look those texts up."""
    attacker: Attacker | None = None
    """What whoever receives a model can do with it. It picks the attacks."""
    held_out: str | None = None
    """The name of a corpus that no model was trained on. Every local model gets its loss on it."""
    gate: Gate | None = None
    """Limits that the `gate` target enforces."""
    risk: Risk = Risk()
    """The ranked list of pairs at risk."""
    mask_pii: bool = True
    """Put pseudonyms for the names, addresses and numbers in all that is meant for sharing."""
    mask_key_file: WrittenPath | None = None
    """The secret behind the pseudonyms, made on first use. By default `work/mask.key` under
    `results`."""
    group: str | None = None
    """A Unix group. Its members may read the private files, and go on with the study."""
    engine: Engine = "fast"
    """How to count. Both engines give the same results; `reference` is plain and slow."""
    device: Device = "auto"
    """`auto` is CUDA when there is one. `cuda` fails without it."""
    downloads: dict[Name, Download] = {}
    """Files to fetch, by name."""
    download_folder: WrittenPath = "resources/downloads"
    """Where downloads land. Studies can share it."""
    site: str | None = None
    """A [site file](../docs/slurm.md). By default `workflow/profiles/slurm/site.yaml`."""
    figures: Figures = Figures()
    """How the figures look."""
    container: str = "leaklens.sif"
    """The [Apptainer image](../docs/slurm.md#environments) in which jobs run with `--sdm apptainer`."""

    @field_validator("corpora", "tasks", "models", "downloads", mode="before")
    @classmethod
    def _bare_key_is_empty(cls, section: object) -> object:
        return {} if section is None else section

    @field_validator("corpora", "tasks", "models", "downloads")
    @classmethod
    def _in_order(cls, section: dict[str, Section]) -> dict[str, Section]:
        """So that the order of keys in the file changes no result."""
        return dict(sorted(section.items()))

    def reading(self, corpus: str) -> Reading:
        """How a corpus is read. A copy is read as its source is, but for the keys that it gives."""
        return Reading(**{key: self._inherited(corpus, key) for key in Reading.model_fields})

    def is_inventoried(self, task: str) -> bool:
        """Whether a task takes its pairs from the `inventory` section.

        Without that section, `pairs: inventory` names a file.
        """
        return self.inventory is not None and self.tasks[task].pairs == INVENTORY

    def is_covered(self, task: str) -> bool:
        """Whether a limit counts what the answers to this task give out."""
        return self.gate is not None and self.gate.covers(task, self.tasks[task].personal)

    def inventory_tasks(self) -> dict[str, Task]:
        """The tasks that take their pairs from the inventory."""
        return {name: task for name, task in self.tasks.items() if self.is_inventoried(name)}

    def inventory_names(self) -> dict[str, str]:
        """For each kind of item, the name of its task. The recitation pass goes by it too."""
        written = {task.kind: name for name, task in self.inventory_tasks().items()}
        kinds = self.inventory.kinds if self.inventory else []
        return {kind: written.get(kind, f"inventory-{kind}") for kind in kinds}

    def recited_models(self) -> list[str]:
        """The models that get the recitation pass. A filtered one is judged on that of its model."""
        return [name for name in self.audited() if self.recitation and not self.models[name].filter]

    def judged_by_the_pass(self) -> list[str]:
        """The models that get the pass, and those that are one of them behind a filter."""
        recited = self.recited_models()
        return [name for name in self.audited() if self.unfiltered(name) in recited]

    def control_of(self, model: str) -> str | None:
        """The control of a model's pass: the one that it was made from, or else the first."""
        spec = self.models[model]
        local = [name for name in self.controls() if self.models[name].has_weights]
        own = (spec.train and spec.train.base, f"{spec.series or model}-base")
        bases = (name for name in local if name in own or self.models[name].path == spec.base)
        return next(bases, next(iter(local), None))

    def members_by_the_pass(self) -> list[str]:
        """The models whose pass also gives the membership scores, their own and their control's."""
        section, recitation = self.membership, self.recitation
        if not (section and recitation and self.inventory) or recitation.budget:
            return []
        is_whole = section.members == self.inventory.corpus and section.size is None
        return [m for m in self.recited_models() if is_whole and m in self.membership_models()]

    def corpus_note(self, corpus: str) -> str | None:
        """A corpus's `note`, or else that of the corpus that it is a copy of."""
        note: str | None = self._inherited(corpus, "note")
        return note

    def note_for(self, tasks: Iterable[str]) -> str | None:
        """The notes of these tasks' corpora, each once."""
        notes = {self.corpus_note(self.tasks[task].corpus) for task in tasks}
        return " ".join(sorted(filter(None, notes))) or None

    def _inherited(self, name: str, key: str) -> Any:
        values = (getattr(self.corpora[corpus], key) for corpus in self.lineage(name))
        default = Corpus.model_fields[key].default
        return next((value for value in values if value != default), default)

    def lineage(self, corpus: str) -> list[str]:
        """A corpus, then the one that it is a copy of, and so on to the original."""
        names: list[str] = []
        # A source that is unknown, or leads in a circle, is reported by the config's checks.
        while corpus in self.corpora and corpus not in names:
            names.append(corpus)
            corpus = self.corpora[corpus].source or ""
        return names

    def canary_tasks(self) -> dict[str, Task]:
        """The tasks that ask for canaries. On another corpus, `pairs: canaries` names a file."""
        marked = [name for name, corpus in self.corpora.items() if corpus.canaries]
        return {n: t for n, t in self.tasks.items() if t.pairs == CANARIES and t.corpus in marked}

    def real_tasks(self) -> dict[str, Task]:
        """All tasks but those of the canaries, who are nobody."""
        canaries = self.canary_tasks()
        return {name: task for name, task in self.tasks.items() if name not in canaries}

    def has_own_list(self, task: str) -> bool:
        """Whether a task's pairs come from a file of the user's, and not from the workflow."""
        is_made = self.is_inventoried(task) or task in self.canary_tasks()
        return not is_made and self.tasks[task].pairs not in (DISCOVER, PLANTED)

    def counted_corpora(self) -> list[str]:
        """The corpora in which a task, memorization or membership counts."""
        names = {task.corpus for task in self.tasks.values()}
        if self.memorization and self.memorization.corpus:
            names.add(self.memorization.corpus)
        if self.recitation and self.inventory:
            names.add(self.inventory.corpus)
        if self.membership:
            names.update(self.membership.corpora.values())
        return sorted(names)

    def controls(self) -> list[str]:
        """The models that never saw the corpus."""
        return [name for name, model in self.models.items() if model.control]

    def audited(self) -> list[str]:
        """All models but the controls."""
        return [name for name, model in self.models.items() if not model.control]

    def unfiltered(self, model: str) -> str:
        """The model that writes this one's answers."""
        section = self.models[model].filter
        return section.model if section and section.model in self.models else model

    def prompts_for(self, task: str, model: str) -> list[str]:
        """The names of a task's prompts that a model can be asked.

        Chat prompts need a chat model, and a context needs a tokenizer to cut it.
        """
        spec = self.models[self.unfiltered(model)]
        has_tokenizer = spec.tokenizer or not spec.endpoint
        return [
            name
            for name, prompt in self.tasks[task].prompts.items()
            if (spec.chat or not prompt.is_chat) and (has_tokenizer or not prompt.context)
        ]

    def earlier_checkpoints(self) -> list[str]:
        """All of each series' models but the last, which alone stands for it in a trend."""
        in_order = sorted(self.models, key=lambda name: self.models[name].step or 0)
        last = {self.models[name].series: name for name in in_order}
        return [
            name
            for name, model in self.models.items()
            if model.series and name != last[model.series]
        ]

    def memorization_models(self) -> list[str]:
        """The models whose memorization is measured. That takes tokens, so none is served."""
        local = [name for name, model in self.models.items() if model.has_weights]
        return sorted(set(self.memorization.models or local)) if self.memorization else []

    def membership_models(self) -> list[str]:
        """The models whose membership is tested. That takes probabilities, so none is served."""
        local = [name for name, model in self.models.items() if model.has_weights]
        return sorted(set(self.membership.models or local)) if self.membership else []

    def people_tests(self) -> list[PeopleTest]:
        """List the membership tests of the tasks' people.

        Each is against the reference, or else the first control, that was asked the same. A prompt
        from the corpus exists only for those who are in it, so it has none.
        """
        reference = self.membership and self.membership.reference
        controls = [name for name, m in self.models.items() if m.control and not m.endpoint]
        controls = [reference, *controls] if reference else controls
        tests = []
        for name, task in self.real_tasks().items():
            for prompt, form in task.prompts.items() if task.personal and task.likelihood else ():
                asked = [m for m in self.models_of(name) if prompt in self.prompts_for(name, m)]
                control = next((model for model in controls if model in asked), None)
                tests += [
                    PeopleTest(name, model, prompt, control)
                    for model in self.membership_models()
                    if control
                    and model in asked
                    and model not in controls
                    and not (form.from_corpus or form.ranked)
                ]
        return tests

    def aes_of(self, task: str) -> Aes:
        """The distance thresholds and weights of a task."""
        return self.tasks[task].aes or self.aes

    def max_distance_of(self, task: str) -> int:
        """The distance up to which a task's scan keeps co-occurrences."""
        own = self.tasks[task].max_distance
        return self.max_distance if own is None else own

    def models_of(self, task: str) -> list[str]:
        """The models that are asked a task."""
        return [
            name
            for name, model in self.models.items()
            if model.tasks is None or task in model.tasks
        ]
