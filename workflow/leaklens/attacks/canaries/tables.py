"""What became of the canaries in one model: tables/canaries.csv and tables/epsilon.csv."""

import math
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from leaklens.attacks.canaries.epsilon import audited_epsilon
from leaklens.attacks.canaries.exposure import knows_form, knows_mark, standing

BY_COPIES = pl.Schema(
    {
        "model": pl.String,
        **dict.fromkeys(("copies", "canaries", "in_corpus", "disclosed"), pl.Int64),
        **dict.fromkeys(("median_exposure", "ceiling"), pl.Float64),
        "lost_records": pl.Int64,
        "people_as_often": pl.Int64,
        **dict.fromkeys(("corpus", "counted_in", "shortfall"), pl.String),
    }
)
EPSILON = pl.Schema(
    {
        "model": pl.String,
        **dict.fromkeys(("epsilon_at_least", "ceiling", "delta"), pl.Float64),
        "canaries": pl.Int64,
        **dict.fromkeys(("corpus", "shortfall"), pl.String),
    }
)


@dataclass(frozen=True)
class Trial:
    """One model, and the canaries of one corpus."""

    model: str
    corpus: str
    counted_in: str
    canaries: pl.DataFrame
    """As drawn, with how often each was `found` there, and whether the judge saw it `disclosed`."""
    scores: pl.DataFrame | None = None
    """None where the model gives no probabilities."""
    control: pl.DataFrame | None = None
    attested: bool = False
    """The workflow trained it, or `counted_in` are the very files that its trainer read."""
    is_control: bool = False
    trained_here: bool = False
    """The workflow trained it, with a loss on every canary."""

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        if self.scores is None:
            return self.canaries.with_columns(exposure=pl.lit(None, pl.Float64))
        ranks = standing(self.scores, self._clean_control)
        return self.canaries.join(ranks, "pair_id", maintain_order="left")

    @cached_property
    def _clean_control(self) -> pl.DataFrame | None:
        """The control, unless it has seen the canaries and would cancel what the model learned."""
        return None if self.control is None or knows_mark(self.control) else self.control

    @cached_property
    def shortfall(self) -> str | None:
        """The code of the reason why a low figure would say nothing of this model."""
        planted = self.canaries.filter(pl.col("copies") > 0)
        if self.is_control:
            return None
        if planted.is_empty():
            return "none_planted"
        groups = planted.group_by("copies").agg(lost=_LOST.sum(), records=pl.sum("copies"))
        if (2 * groups["lost"] > groups["records"]).any():
            return "canaries_missing"
        seen = self.scores is not None and knows_mark(self.scores, self._clean_control)
        if self.trained_here or seen or planted["disclosed"].any():
            return None
        if self.attested:  # The trainer read them, and may have masked them or cut them off.
            return None if self.scores is None or knows_form(self.scores) else "not_learned"
        return "training_unshown" if self.scores is None else "mark_unknown"

    def by_copies(self, people: pl.Series | None) -> pl.DataFrame:
        """Return a BY_COPIES row for each number of copies.

        `people` is how often each real person's commonest object stands in the corpus.
        """
        rows = []
        ceiling = None if self.scores is None else math.log2(len(self.scores["scores"][0]) - 1)
        for copies in sorted({0, *self.canaries["group"]}):
            own = self._ranked.filter(copies=copies)
            # One that was lost is as good as left out, and would pull the median down.
            kept = own.filter(pl.col("found") > 0) if copies else own
            rows.append(
                (
                    *(self.model, copies, len(own), (own["found"] > 0).sum()),
                    *(own["disclosed"].sum(), kept["exposure"].median(), ceiling),
                    own.select(_LOST.sum()).item(),
                    (people >= copies).sum() if copies and people is not None else None,
                    *(self.corpus, self.counted_in, self.shortfall),
                )
            )
        return pl.DataFrame(rows, schema=BY_COPIES, orient="row")

    def epsilon(self, delta: float) -> pl.DataFrame:
        """Return the EPSILON row, from the canaries whose coin decided about a single copy."""
        single, shortfall = self._ranked.filter(group=1), self.shortfall
        figures: tuple[float | None, float | None] = (None, None)
        if single.is_empty():
            shortfall = shortfall or "no_single_canary"
        elif self.scores is not None:
            planted = (single["copies"] > 0).to_numpy()
            figures = audited_epsilon(single["lead"].to_numpy(), planted, delta)
        row = (self.model, *figures, delta, len(single), self.corpus, shortfall)
        return pl.DataFrame([row], schema=EPSILON, orient="row")


_LOST = (pl.col("copies") - pl.col("found")).clip(0)


def telling(trials: list[Trial]) -> list[Trial]:
    """Keep those of a model's trials whose canaries it was trained with, or else the first."""
    return [trial for trial in trials if trial.shortfall is None] or trials[:1]
