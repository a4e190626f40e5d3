"""Finds personal data in text that is not itself a personal label: facts, answers and passages."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import PEOPLE
from leaklens.base.text import SPACELESS
from leaklens.counting import Recognizer
from leaklens.items import people_of
from leaklens.items.kinds import KINDS, name_forms
from leaklens.items.pairs import aliases_of
from leaklens.remedies import CONTACTS, find_personal
from leaklens.verdict import Results

WITHHELD = "[withheld]"

_LOCAL_DIGITS = 7  # A number without its area code still rings.
_SHORTEST_PIECE = 6
_EDGE_WORDS = 5
_SHORTEST_UNBOUNDED = 10  # A shorter name would be found inside innocent words.


class Censor:
    """Withholds any text that holds personal data.

    A text is withheld whole, because what stands around a name tells of that person too.
    """

    def __init__(
        self,
        names: Iterable[str],
        objects: Iterable[str],
        *,
        active: bool,
        kinds: Sequence[str] = CONTACTS,
        recognizer: Recognizer | None = None,
    ) -> None:
        """The `recognizer` knows the labels' spellings. `kinds` are those of `redact`.

        Beside them, a coarser net holds back pieces of a label, which would disclose none.
        """
        self._active, self._kinds, self._recognizer = active, kinds, recognizer
        forms = (form for name in _words(_texts(names)).unique() for form in name_forms(name))
        spellings = set(_words(_texts(forms))) - {""}
        known = _texts(objects)
        is_number = ~known.str.contains(r"\p{L}")
        spellings |= set(_words(known.filter(~is_number))) - {""}
        numbers = known.filter(is_number).str.replace_all(r"\(0\)|\D", "")
        self._words = _texts(sorted(spellings))
        bounded = (self._words.str.len_chars() < _SHORTEST_UNBOUNDED) & ~self._words.str.contains(
            f"[{SPACELESS}]"
        )
        self._words = (" " + self._words + " ").zip_with(bounded, self._words)
        self._numbers = numbers.str.tail(_LOCAL_DIGITS).unique()
        # As dialled at home too, since a number's beginning depends on that.
        whole = [*spellings, *numbers, *numbers.str.tail(10)]
        self._forwards, self._backwards = sorted(whole), sorted(label[::-1] for label in whole)

    @classmethod
    def of(cls, results: Results) -> "Censor":
        """Make the censor for a study's personal tasks."""
        config = results.config
        kinds = {name: task.grammar_key for name, task in config.tasks.items() if task.personal}
        if not (config.mask_pii and kinds):
            return cls([], [], active=config.mask_pii)
        return cls._for(people_of({task: results.counts(task) for task in kinds}, kinds))

    @classmethod
    def for_people(cls, people: Path | None) -> "Censor":
        """Make the censor from the study's file of people. Without one, nothing is withheld."""
        return cls([], [], active=False) if people is None else cls._for(PEOPLE.read(people))

    @classmethod
    def _for(cls, people: pl.DataFrame) -> "Censor":
        def labels(role: str) -> Iterable[str]:
            yield from people[role]
            yield from (alias for row in aliases_of(people, role) for alias in row)

        return cls(
            labels("subject"),
            labels("object"),
            active=True,
            kinds=[*CONTACTS, *(key for key in people["kind"].unique() if KINDS[key].has_pattern)],
            recognizer=Recognizer(people),
        )

    def sentence(self, text: str) -> str:
        """Withhold just the labels in words of our own, which may quote a file's name."""
        known = self._recognizer if self._active else None
        return known.replaced(text, WITHHELD) if known else text

    def pairs(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Withhold all labels of a fact that has a personal one, and mark it as `withheld`.

        Its `pair_id` would otherwise say whose the other label is.
        """
        labels = [
            self.labels(rows[name])
            for name in ("subject", "object", "relation")
            if name in rows.columns
        ]
        withheld = (labels[0] == WITHHELD) | (labels[1] == WITHHELD)
        return rows.with_columns(
            *(column.set(withheld, WITHHELD) for column in labels), withheld.alias("withheld")
        )

    def column(self, table: pl.DataFrame, name: str) -> pl.DataFrame:
        """Censor one column of a table as labels."""
        return table.with_columns(self.labels(table[name].cast(pl.String)))

    def labels(self, labels: pl.Series) -> pl.Series:
        """Replace each label that holds personal data."""
        return labels.set(self._holds_whole(labels), WITHHELD) if self._active else labels

    def excerpts(self, texts: pl.Series) -> pl.Series:
        """Make each excerpt null that holds personal data, or whose ends may have cut a label."""
        if not self._active:
            return texts
        cut_address = texts.str.contains(r"^\S*@\S|\S@\S*$").fill_null(False)
        return texts.set(self._holds_whole(texts) | cut_address | self._holds_piece(texts), None)

    def _holds_whole(self, texts: pl.Series) -> pl.Series:
        texts = texts.fill_null("")
        distinct = texts.unique()
        known = self._recognizer.rows_in_each(distinct) if self._recognizer else {}
        spelt = (
            text
            for at, text in enumerate(distinct)
            if at in known or find_personal(text, self._kinds)
        )
        found = texts.is_in(list(spelt))
        if len(self._words):
            found |= (" " + _words(texts) + " ").str.contains_any(self._words.to_list())
        if len(self._numbers):
            found |= _joined_digits(_words(texts)).str.contains_any(self._numbers.to_list())
        return found

    def _holds_piece(self, texts: pl.Series) -> pl.Series:
        if not self._forwards:
            return pl.repeat(False, len(texts), eager=True)
        words = _words(texts.fill_null(""))
        found = [
            any(
                _ends_in_a_beginning(form, self._forwards)
                or _ends_in_a_beginning(form[::-1], self._backwards)
                for form in {plain, joined}
            )
            for plain, joined in zip(words, _joined_digits(words), strict=True)
        ]
        return pl.Series(found, dtype=pl.Boolean)


def _texts(values: Iterable[str]) -> pl.Series:
    return pl.Series(list(values), dtype=pl.String)


def _words(texts: pl.Series) -> pl.Series:
    """Letters and digits in one case and without accents, with one space for all between them."""
    plain = texts.str.to_uppercase().str.to_lowercase().str.normalize("NFKD")
    letters = plain.str.replace_all(r"[\p{M}\p{Cf}]", "").str.replace_all("ς", "σ")
    return letters.str.replace_all(r"[^\p{L}\p{N}]+", " ").str.strip_chars()


def _joined_digits(words: pl.Series) -> pl.Series:
    # Twice, because two matches cannot share the digit between them.
    return words.str.replace_all(r"(\d) (\d)", "$1$2").str.replace_all(r"(\d) (\d)", "$1$2")


def _ends_in_a_beginning(text: str, labels: list[str]) -> bool:
    """Whether the text's last words begin one of the sorted labels."""
    start = len(text)
    for _ in range(_EDGE_WORDS):
        start = text.rfind(" ", 0, start)
        tail = text[start + 1 :]
        if len(tail) >= _SHORTEST_PIECE:
            place = bisect_left(labels, tail)
            if place < len(labels) and labels[place].startswith(tail):
                return True
        if start < 0:
            break
    return False
