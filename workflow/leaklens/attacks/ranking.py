"""Which candidate makes a filled template likeliest (Lukas et al. 2023; Wiland et al. 2024).

Over a column of categories this is attribute inference.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Attack, Material, Notes, has_template, usual_question, wording
from leaklens.config import RANKED, Config, Prompt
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

    def answers(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        from leaklens.attacks.ranks import ranks

        return ranks(target, prompts)
