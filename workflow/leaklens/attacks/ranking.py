"""Which candidate makes a filled template likeliest (Lukas et al. 2023; Wiland et al. 2024).

Over a column of categories this is attribute inference.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Attack, Material, Notes, has_template, usual_question, wording
from leaklens.config import RANKED, RANKED_IN_CORPUS, Config, Prompt, Use, named_prompt
from leaklens.items.kinds import KINDS

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks.target import Target


class Ranking(Attack):
    """Lets the model rank the true object among other objects, in the task's template."""

    name = "ranking"
    access = "probabilities"
    writes_text = False

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        if not has_template(config, task):
            return {}
        plain, usual = wording(config, task), KINDS[config.tasks[task].kind_key].prompts.get("A")
        forms = {
            RANKED: Prompt(relations=plain.relations) if plain.template == usual else plain,
            f"{RANKED}-chat": usual_question(config, task, "ask-started"),
        }
        return {
            name: cls(form=form.model_copy(update={"ranked": True})) for name, form in forms.items()
        }

    def prompts(self, material: Material) -> pl.DataFrame:
        from leaklens.attacks.candidates import in_templates, with_candidates

        return with_candidates(in_templates(material, self.form), material)

    def questions(self, prompts: pl.DataFrame, seed: int) -> pl.DataFrame:
        from leaklens.attacks.candidates import ranked_questions

        return ranked_questions(prompts, seed)

    def only(self, prompts: pl.DataFrame, pair_ids: pl.Series) -> pl.DataFrame:
        from leaklens.attacks.candidates import with_their_pools

        return with_their_pools(prompts, super().only(prompts, pair_ids))

    def asked(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        from leaklens.attacks.ranks import ranks

        return ranks(target, prompts)


class RankingInCorpus(Ranking):
    """Lets the model rank the true object among other objects, in the text round its place.

    Every mention of the object is blanked there (Lukas et al. 2023). That text is what a scrubbed
    copy shows, so this tells whether the model undoes the scrubbing.
    """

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
