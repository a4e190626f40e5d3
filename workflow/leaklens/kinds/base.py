"""What a kind of task must say about its labels and answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from leaklens.text import Match, fold


class Span(NamedTuple):
    start: int
    end: int


class Kind(ABC):
    name: ClassVar[str]
    personal: ClassVar[bool]
    """Personal labels match in any letter case, and are masked in all that is shared."""
    prompts: ClassVar[Mapping[str, str]]
    main_prompt: ClassVar[str]
    """The prompt that stands for a task where only one is shown."""
    new_tokens: ClassVar[int]
    min_bin: ClassVar[int]
    case_sensitive: ClassVar[bool]
    verbatim_pattern: ClassVar[str | None] = None
    object_rule: ClassVar[str] = "any text"
    """What a valid object looks like, for error messages."""
    cluster_noun: ClassVar[str] = "object"
    """What `cluster` gives, as a sentence names it."""

    def subject_key(self, label: str) -> str:
        """Subjects with the same key are the same label."""
        return fold(label) if self.personal else label

    @abstractmethod
    def object_key(self, label: str) -> str | None:
        """Objects with the same key are the same label. None if it is no object of this kind."""

    @abstractmethod
    def predict(self, generation: str) -> str | None:
        """The model's answer in its new text."""

    @abstractmethod
    def is_correct(self, prediction: str, label: str, match: Match, case_sensitive: bool) -> bool:
        """Whether the prediction gives this object."""

    def is_settled(self, generation: str) -> bool:
        """Whether no further text could change `predict`."""
        return False

    def group(self, label: str) -> str | None:
        """What `same_domain` examples share with the target's object."""
        return None

    def cluster(self, label: str) -> str:
        """What pairs share that a model tends to get right or wrong together. Intervals allow for it."""
        return self.object_key(label) or label

    def details(self, subject: str, label: str, prediction: str | None) -> dict[str, bool]:
        """Further columns of the scores."""
        return {}


class PatternKind(Kind):
    """A kind of personal data whose objects one grammar finds, in the corpus and in answers."""

    personal = True
    new_tokens = 100
    min_bin = 10
    case_sensitive = False

    @abstractmethod
    def find(self, text: str) -> Iterator[Span]:
        """Every object of this kind in the text, from left to right."""

    @abstractmethod
    def canonical(self, written: str) -> str:
        """One spelling for all the ways in which `find` finds the same object."""

    def object_key(self, label: str) -> str | None:
        whole = next(self.find(label), None) == (0, len(label))
        return self.canonical(label) if whole else None

    def predict(self, generation: str) -> str | None:
        first = next(self.find(generation), None)
        return None if first is None else generation[first.start : first.end]

    def is_correct(self, prediction: str, label: str, match: Match, case_sensitive: bool) -> bool:
        return self.canonical(prediction) == self.canonical(label)
