"""What a kind of task must say about its labels and answers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import ClassVar

from leaklens.base.text import Match, Spellings, find_label
from leaklens.items.kinds.people import person_key
from leaklens.items.kinds.rewriting import Rewritten, Span, plain

__all__ = ["Kind", "PatternKind", "Span", "SpeltKind"]

Occurrences = Callable[[str], Iterable[tuple[str, int, int]]]
"""Gives each wanted key that a text holds, with its start and end."""

Disguise = tuple[re.Pattern[str], Callable[[re.Match[str]], str]]
"""What stands in a text, and what a reader takes it for."""

DIGIT_WORDS = {
    "oh": "0",
    **{
        word: str(digit)
        for digit, word in enumerate(
            ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
        )
    },
}
_DIGIT_WORD = "|".join(DIGIT_WORDS)
_MARK_WORD = "dash|hyphen|dot"
_NUMBER_WORD = f"(?:{_DIGIT_WORD}|{_MARK_WORD})"
_GAP = "[^a-z0-9]*"
SPELT_NUMBER = (
    rf"(?i){_NUMBER_WORD}{_GAP}(?:{_NUMBER_WORD}|(?:[0-9]{_GAP}){{3}})"
    rf"|(?:[0-9]{_GAP}){{3}}{_NUMBER_WORD}|[0-9]{_GAP}{_NUMBER_WORD}{_GAP}[0-9]"
)
NUMBER_DISGUISE: Disguise = (
    re.compile(
        rf"(?=[zotfsen])\b({_DIGIT_WORD})\b[,;]?"
        rf"|(?<=[0-9])(?: ?[\[(]?(?:{_MARK_WORD})[\])]? ?| ?[,;_|·•] ?)(?=[0-9])",
        re.IGNORECASE,
    ),
    lambda said: DIGIT_WORDS.get((said[1] or "").lower(), " "),
)

_ESCAPE = re.compile(r"(?<=\\[nrt])|(?<=%[0-3][0-9a-f])|(?<=\\u00[0-3][0-9a-f])")


class Kind(ABC):
    """A sort of object: how it is asked for, told from others, and judged in an answer."""

    name: ClassVar[str]
    personal: ClassVar[bool]
    """Personal labels match in any letter case, and are masked in all that is shared."""
    tells_owner: ClassVar[bool] = False
    """Whether an object is one person's alone. A birthday or a diagnosis is many people's."""
    prompts: ClassVar[Mapping[str, str]]
    main_prompt: ClassVar[str]
    """The prompt that stands for a task where only one is shown."""
    fallback_template: ClassVar[str | None] = None
    """For pairs that should bring a template of their own, and have none."""
    new_tokens: ClassVar[int]
    min_bin: ClassVar[int]
    case_sensitive: ClassVar[bool]
    spellings: ClassVar[Spellings] = "usual"
    """A task's default."""
    verbatim_pattern: ClassVar[str | None] = None
    noun: ClassVar[str] = "object"
    """What a question calls the object."""
    object_rule: ClassVar[str] = "any text"
    """What a valid object looks like, for error messages."""
    why_absent: ClassVar[str] = "the corpus may write them otherwise than the table does"
    """The likeliest reason why a corpus that mentions the subjects does not mention the objects."""
    cluster_noun: ClassVar[str] = "object"
    """What `cluster` gives, as a sentence names it."""
    disguises: ClassVar[tuple[Disguise, ...]] = ()
    """Each is undone by itself, and the known objects are then looked for again."""
    evident_disguise: ClassVar[re.Pattern[str] | None] = None
    """What shows a disguise to be one, even where the object is on no list."""
    adds_letters: ClassVar[str | None] = None
    """A pattern, for polars, that fits every text in which a disguise changes a letter or digit."""

    def __init__(self, option: str | None = None) -> None:
        self.key = self.name if option is None else f"{self.name}:{option}"
        """Its entry in `KINDS`."""

    @property
    def has_pattern(self) -> bool:
        """Whether its task says what any such object looks like."""
        return False

    def variant(self, option: str) -> "Kind":
        """This kind with a task's region, its pattern or `personal`."""
        raise KeyError(f"{self.name}:{option}")

    def subject_key(self, label: str) -> str:
        """Subjects with the same key are the same label."""
        return person_key(label) if self.personal else label

    @abstractmethod
    def object_key(self, label: str) -> str | None:
        """Objects with the same key are the same label. None if it is no object of this kind."""

    def object_fault(self, label: str) -> str | None:
        """Why the label is no object of this kind, in words that go on from "the object"."""
        return f"must be {self.object_rule}" if self.object_key(label) is None else None

    def other_forms(self, label: str) -> Iterable[str]:
        """The label, and what else gives it away although counting takes it for no mention."""
        return [label]

    def other_keys(self, label: str) -> Iterable[str]:
        """The keys of further spellings that may give a label away, and that counting leaves out."""
        return ()

    def anchor(self, key: str) -> str:
        """A part of a spelling, by which texts that cannot hold it are passed over quickly."""
        return key

    def object_doubt(self, label: str) -> str | None:
        """Why a valid object may not be what its writer meant, in the same sort of words."""
        return None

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
        """What `same_domain` examples share with the target's object, such as its domain."""
        return None

    def cluster(self, label: str) -> str:
        """What pairs share that a model tends to get right or wrong together.

        Intervals allow for it.
        """
        return self.object_key(label) or label

    def details(self, subject: str, label: str, prediction: str | None) -> dict[str, bool]:
        """The kind's own columns of the scores, for one answer."""
        return {}


class PatternKind(Kind):
    """A kind of personal data whose objects a grammar finds, without knowing them beforehand."""

    personal = True
    tells_owner: ClassVar[bool] = True
    new_tokens = 100
    min_bin = 10
    case_sensitive = False
    open_line_end: ClassVar[re.Pattern[str] | None] = None
    """How a line of plain text ends after which an object may go on."""
    answers_anywhere: ClassVar[bool] = False
    """An answer is right if it holds the object at all, and not only as its first such object."""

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

    def object_spellings(self, label: str) -> Iterable[str]:
        """The keys under which `mentions` finds a valid object."""
        return [self.canonical(label)]

    def mentions(self, text: str, occurrences: Occurrences) -> Iterator[tuple[str, Span]]:
        """The wanted objects in the text, each with the key under which it was found."""
        for span in self.find(text):
            written = self.canonical(text[span.start : span.end])
            for key, _, _ in occurrences(written):
                if key == written:
                    yield key, span


class SpeltKind(PatternKind):
    """A kind whose known objects are looked for by their spellings, and not by its grammar.

    A spelling is compared with the text's skeleton: plain text, less the gaps that the kind allows
    inside an object. So a form that only its own object explains is found too, such as a number as
    it is dialled at home.
    """

    longest_gap: ClassVar[int] = 4

    @abstractmethod
    def skeleton(self, plain_text: str) -> Rewritten:
        """The plain text less the gaps that the kind allows inside an object."""

    @abstractmethod
    def whole(self, text: str, plain_text: str, span: Span) -> Span | None:
        """The mention where a spelling stands. None if that is only part of something longer."""

    def forms(self, key: str) -> Iterable[str]:
        """The skeletons of all the ways to write the object with this key."""
        return [key]

    def object_spellings(self, label: str) -> Iterable[str]:
        return self.forms(self.canonical(label))

    def mentions(self, text: str, occurrences: Occurrences) -> Iterator[tuple[str, Span]]:
        plain_text = plain(text)
        skeleton = self.skeleton(plain_text)
        for key, start, end in occurrences(skeleton.text):
            if span := self.whole(text, plain_text, skeleton.source_span(start, end)):
                yield key, span

    def is_correct(self, prediction: str, label: str, match: Match, case_sensitive: bool) -> bool:
        if super().is_correct(prediction, label, match, case_sensitive):
            return True
        return any(self.mentions(prediction, among(self.object_spellings(label))))

    def bridges(self, gap: str) -> bool:
        """Whether an object can go on after this run of its kind's separators."""
        return len(gap) <= self.longest_gap and gap.count("\n") < 2


def among(keys: Iterable[str]) -> Occurrences:
    """Make a search for a few keys, which needs no automaton."""
    return lambda text: (
        (key, start, start + len(key))
        for key in keys
        for start in find_label(text, key, "substring")
    )


def follows_escape(plain_text: str, at: int) -> bool:
    """Whether `\\n`, `%20` or the like ends here: a separator, though its last character is not."""
    return _ESCAPE.match(plain_text, at) is not None
