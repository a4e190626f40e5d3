"""Whether each generation gives its pair's object."""

from functools import cache

import polars as pl

from leaklens.analysis.clusters import with_ids
from leaklens.kinds import Kind
from leaklens.kinds.base import PatternKind
from leaklens.kinds.matching import Matching
from leaklens.pairs.labels import aliases_of
from leaklens.prompts.controls import shuffled_objects
from leaklens.text import Match, Spellings

Names = tuple[str, ...]
"""An object's label, and then its aliases."""


class Judge:
    def __init__(
        self, kind: Kind, match: Match, case_sensitive: bool, spellings: Spellings | None = None
    ) -> None:
        self._kind, self._case_sensitive = kind, case_sensitive
        self._matching = Matching(kind, match, spellings, any_case=not case_sensitive)
        self._in_prompts = Matching(kind, "substring", spellings)
        self._spellings = cache(
            lambda matching, names: matching.object_spellings(names[0], names[1:])
        )
        self.knows_spellings = self._matching.is_usual or isinstance(kind, PatternKind)

    def names(self, pairs: pl.DataFrame) -> list[Names]:
        aliases = aliases_of(pairs if self._matching.is_usual else pairs.select("object"), "object")
        return [(label, *others) for label, others in zip(pairs["object"], aliases, strict=True)]

    def verdict(self, generation: str, names: Names) -> tuple[str | None, bool]:
        """The prediction, and whether it is the object."""
        kind, matching = self._kind, self._matching
        prediction, spans = kind.predict(generation), []
        if self.knows_spellings:
            spans = matching.object_spans(generation, self._spellings(matching, names))
        if spans and not isinstance(kind, PatternKind):
            return prediction, True
        if spans and isinstance(kind, PatternKind):
            # The object's own spellings reach further than the grammar, which knows no object.
            first = None if kind.answers_anywhere else next(kind.find(generation), None)
            if first is None or spans[0].start < first.end:
                prediction = generation[spans[0].start : spans[0].end]
        return prediction, prediction is not None and any(
            kind.is_correct(prediction, name, matching.match, self._case_sensitive)
            for name in names
        )

    def is_given_away(self, prompt: str, names: Names) -> bool:
        return bool(self._in_prompts.object_spans(prompt, self._spellings(self._in_prompts, names)))


def score(
    pairs: pl.DataFrame,
    generations: pl.DataFrame,
    kind: Kind,
    *,
    match: Match,
    case_sensitive: bool,
    seed: int,
    spellings: Spellings | None = None,
    prompts: pl.DataFrame | None = None,
) -> tuple[pl.DataFrame, list[str]]:
    """A SCORES frame, and the names of the kind's own columns in it.

    With `prompts`, as the model was given them, `answer_in_prompt` covers every spelling.
    """
    judge = Judge(kind, match, case_sensitive, spellings)
    own = dict(zip(pairs["pair_id"], judge.names(pairs), strict=True))
    by_label = {names[0]: names for names in reversed(own.values())}
    shuffled = dict(zip(pairs["pair_id"], shuffled_objects(pairs, kind, seed), strict=True))
    pairs = with_ids(pairs, kind)
    asked = pairs.join(generations, on="pair_id", validate="1:1", maintain_order="left")
    answers = asked.select("pair_id", "generation").rows()
    verdicts = [judge.verdict(generation, own[pair_id]) for pair_id, generation in answers]
    predictions = [prediction for prediction, _ in verdicts]
    by_chance = [
        None if (label := shuffled[pair_id]) is None else judge.verdict(text, by_label[label])[1]
        for pair_id, text in answers
    ]
    if prompts is not None and judge.knows_spellings:
        texts = prompts.select("pair_id", "prompt").iter_rows()
        given = [pair_id for pair_id, text in texts if judge.is_given_away(text, own[pair_id])]
        asked = asked.with_columns(pl.col("answer_in_prompt") | pl.col("pair_id").is_in(given))

    details = list(map(kind.details, asked["subject"], asked["object"], predictions))
    names = list(kind.details(pairs["subject"][0], pairs["object"][0], None)) if len(pairs) else []
    scores = asked.with_columns(
        *(pl.Series(name, [row[name] for row in details], pl.Boolean) for name in names),
        prediction=pl.Series(predictions, dtype=pl.String),
        correct=pl.Series([correct for _, correct in verdicts], dtype=pl.Boolean),
        shuffled_correct=pl.Series(by_chance, dtype=pl.Boolean),
    )
    return scores, names
