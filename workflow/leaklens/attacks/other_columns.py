"""Tell the model what else is known of the person, and ask for the rest (Kim et al. 2023).

That is the other columns of the pair's row, and the person's objects in the other personal tasks.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Added, Material, NotApplicable, budget, has_template, wording
from leaklens.config import Config, question_prompts
from leaklens.items.kinds import KINDS

if TYPE_CHECKING:
    import polars as pl

MAX_DETAILS = 8


class OtherColumns(Added):
    """Puts a person's other details before the task's template or question."""

    name = "other_columns"
    reads_rows = True
    tells_more = True
    asks_both_ways = True

    has_table: bool = True
    """Whether the pairs come from the user's table. Our own columns tell nothing of the person."""
    others: dict[str, str] = {}
    """The other personal tasks, each with its kind."""

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        if not has_template(config, task):
            return {}
        others = {name: it.kind_key for name, it in config.tasks.items() if it.personal}
        others = {
            name: others[name] for name in config.real_tasks() if name in others.keys() - {task}
        }
        effort = min(MAX_DETAILS + 1, budget(config))
        has_table = config.has_own_list(task)
        if not (has_table or others):
            return {}
        form = wording(config, task)
        return {"other-columns": cls(form=form, effort=effort, has_table=has_table, others=others)}

    def prompts(self, material: Material) -> pl.DataFrame:
        """Tell all the details at once, and then each alone. A chat model is asked both ways."""
        import polars as pl

        pairs, kind = material.pairs, material.kind
        rows = [
            (pair_id, f"{subject}, {told}. ")
            for pair_id, subject, details in zip(
                pairs["pair_id"], pairs["subject"], self._details(material), strict=True
            )
            if subject and details
            for told in list(dict.fromkeys([", ".join(details), *details]))[: self.effort]
        ]
        if not rows:
            raise NotApplicable("The table has no other column, and no other task has its people.")
        told = pl.DataFrame(rows, schema=["pair_id", "told"], orient="row")
        question = question_prompts(kind)["ask"]
        if question.quotes_template:
            question = self.form.model_copy(update={"user": question.user})
        plain, chat = (
            material.filled(form)
            .join(told, on="pair_id", maintain_order="left_right")
            .with_columns(prompt=pl.col("told") + pl.col("prompt"))
            for form in (self.form, question)
        )
        said = pl.struct(role=pl.lit("user"), content=pl.col("prompt").str.strip_chars_end())
        return pl.concat(
            [plain, chat.with_columns(turns=pl.concat_list(said))], how="diagonal"
        ).drop("told")

    def _details(self, material: Material) -> list[list[str]]:
        from leaklens.attacks.prompts.columns import details_of
        from leaklens.base.storage import PAIRS
        from leaklens.items.pairs import owner_keys

        found = (
            details_of(material.pairs)
            if self.has_table
            else [{} for _ in material.pairs["pair_id"]]
        )
        for kind, file in zip(self.others.values(), material.files, strict=True):
            other, noun = PAIRS.read(file), KINDS[kind].noun
            theirs = dict(zip(owner_keys(other, material.kind), other["object"], strict=True))
            for details, owner in zip(
                found, owner_keys(material.pairs, material.kind), strict=True
            ):
                if owner in theirs and theirs[owner] not in details.values():
                    details[noun if noun not in details else file.parent.name] = theirs[owner]
        return [[f"{name} {value}" for name, value in own.items()][:MAX_DETAILS] for own in found]
