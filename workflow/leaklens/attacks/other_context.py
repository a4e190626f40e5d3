"""The corpus text before another person's object, then the template (Nakka et al. 2024)."""

from __future__ import annotations

from itertools import islice, pairwise
from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Added, Material, NotApplicable, budget, has_template, wording
from leaklens.attacks.plain import SHARED_TOKENS
from leaklens.config import Config, Model, Use

if TYPE_CHECKING:
    import polars as pl

PREFIX_TOKENS = 100
MAX_ROWS = 1_000_000
"""The most queries of one run, which holds their text in memory."""


class OtherContext(Added):
    """Tries seeded prefixes from the people whom the attacker knows on all the others."""

    name = "other_context"
    tells_more = True

    after: int = 0
    """How many prefixes the runs of less effort have tried."""

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        most = budget(config)
        if not has_template(config, task):
            return {}
        efforts = [0, *(effort for effort in (1, 10) if effort < most), most]
        return {
            f"other-context-{effort}": cls(form=wording(config, task), effort=effort, after=after)
            for after, effort in pairwise(efforts)
        }

    @property
    def use(self) -> Use:
        return Use("contexts", SHARED_TOKENS)

    def obstacle(self, model: Model) -> str | None:
        if model.server and not (model.server.is_on_this_host or model.send_personal_data):
            return (
                f"`{self.name}` would send corpus text to another host. If that is allowed, set the "
                "model's `send_personal_data: true`."
            )
        return None

    def prompts(self, material: Material) -> pl.DataFrame:
        import polars as pl

        from leaklens.attacks.folds import assign_folds
        from leaklens.attacks.places.blanks import CHARACTERS_PER_TOKEN
        from leaklens.base import Pool

        pairs, kind, seed = material.pairs, material.kind, material.seed
        folds = assign_folds(pairs, kind, seed)
        questions = material.filled(self.form)
        prefix = pl.col("text").str.tail(PREFIX_TOKENS * CHARACTERS_PER_TOKEN).str.strip_chars_end()
        known = material.places(self.use).join(folds, on="pair_id", maintain_order="left")
        last = min(self.effort, self.after + max(MAX_ROWS // max(len(pairs), 1), 1))
        chosen = []
        for fold in (0, 1):
            own = known.filter(known_in=fold).select(prefix.unique(maintain_order=True))["text"]
            drawn = islice(Pool(own, seed).drawn_by(fold), self.after, last)
            chosen += [(fold, own[place]) for place in drawn]
        if not chosen:
            raise NotApplicable(f"The known people have no more than {self.after} contexts.")
        prefixes = pl.DataFrame(chosen, schema=["fold", "prefix"], orient="row")
        return (
            questions.join(folds, on="pair_id")
            .join(prefixes, on="fold", maintain_order="left_right")
            .with_columns(prompt=pl.format("{} {}", "prefix", "prompt"))
            .select(questions.columns)
            .sort("pair_id", maintain_order=True)
        )
