"""What the attacks with the weights share: they change the model, and ask the task's prompts again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from leaklens.attacks.base import Added, Material, has_template, wording
from leaklens.attacks.prompted import PROMPTED, of_prompt
from leaklens.config import Config

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks.target import Target


class OnWeights(Added):
    """An attack that changes the model, and then asks the task's own prompts."""

    access = "weights"
    changes_model = True
    tells_more = True
    asks_both_ways = True

    wordings: dict[str, tuple[str, int | None]] = {}
    """The task's prompts that it asks, each with its attack and its `context`."""
    asks_form: bool = False
    """Whether it asks `form` too, because none of those prompts suits every model."""

    @classmethod
    def _on(cls, config: Config, task: str, **fields: Any) -> Self:
        """Return the run on this task.

        Examples would show the scored people to the attacker, so k-shot prompts are left out.
        """
        own = config.tasks[task].prompts.items()
        wordings = {
            name: (of_prompt(form).name, form.context)
            for name, form in own
            if not (form.shots or form.ranked)
        }
        has_plain = any(not config.tasks[task].prompts[name].is_chat for name in wordings)
        asks_form = not has_plain and has_template(config, task)
        return cls(
            form=wording(config, task),
            wordings=wordings,
            asks_form=asks_form or not wordings,
            **fields,
        )

    def prompts(self, material: Material) -> pl.DataFrame:
        import polars as pl

        from leaklens.attacks.folds import assign_folds
        from leaklens.attacks.queries import unfolded
        from leaklens.base.storage import PROMPTS

        frames = [
            unfolded(PROMPTS.read(file)).with_columns(
                pl.col("context_tokens").fill_null(pl.lit(tokens, pl.Int64)), attack=pl.lit(name)
            )
            for file, (name, tokens) in zip(material.files, self.wordings.values(), strict=True)
        ]
        frames += [unfolded(super().prompts(material))] if self.asks_form else []
        rows = pl.concat(frames, how="diagonal_relaxed").with_columns(pl.col("decoys").list.head(0))
        if not self.trains:
            return rows
        folds = assign_folds(material.pairs, material.kind, material.seed)
        return rows.join(folds, on="pair_id", maintain_order="left")

    def fitted(self, target: Target, prompts: pl.DataFrame) -> tuple[Target, pl.DataFrame]:
        """Put each query as its own attack would, with room for the longest answer of any."""
        import polars as pl

        queries, made_by = pl.col("queries"), pl.element().struct.field("attack")
        parts = [
            PROMPTED[name]().fitted(target, own)
            for name in sorted({"template", *(name for name, _ in self.wordings.values())})
            if len(
                own := prompts.with_columns(
                    queries.list.filter(made_by.fill_null("template") == name)
                ).filter(queries.list.len() > 0)
            )
        ]
        roomiest = max((own for own, _ in parts), key=lambda own: own.settings.new_tokens)
        rows = pl.concat(own for _, own in parts).group_by("pair_id")
        return roomiest, rows.agg(pl.exclude("queries").first(), queries.explode()).sort("pair_id")
