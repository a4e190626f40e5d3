"""Ranking inside the corpus's own text, with every mention of the object blanked (Lukas et al. 2023).

That text is what a scrubbed copy shows, so this tells whether the model undoes the scrubbing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Material
from leaklens.attacks.ranking import Ranking
from leaklens.config import RANKED_IN_CORPUS, Config, Use, named_prompt
from leaklens.items.kinds import KINDS

if TYPE_CHECKING:
    import polars as pl


class RankingInCorpus(Ranking):
    """Lets the model rank the true object among other objects, in the text round its place."""

    name = "ranking_in_corpus"

    @property
    def use(self) -> Use:
        return Use("blanks", self.form.context or 0)

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        kind = KINDS[config.tasks[task].kind_key]
        return {RANKED_IN_CORPUS: cls(form=named_prompt(kind, RANKED_IN_CORPUS))}

    def prompts(self, material: Material) -> pl.DataFrame:
        from leaklens.attacks.candidates import in_blanks, with_candidates

        return with_candidates(in_blanks(material.places(self.use)), material)
