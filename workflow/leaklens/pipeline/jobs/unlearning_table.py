import logging
from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import COUNTS, SCORES
from leaklens.base.storage.tables import read_csv, write_csv
from leaklens.items.study_people import rows_of
from leaklens.pipeline.plan.scoring import Run
from leaklens.remedies.comparison import forgetting
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES
from leaklens.verdict.evidence import EVIDENCE

log = logging.getLogger(__name__)

_SAID = {
    "still discloses": "has not forgotten: {by_queries:,} of {objects:,} objects still come out",
    "only hides": "only hides: with the weights, {with_weights:,} of {objects:,} objects come back",
    "leaves a trace": "gives nothing out, but its probabilities still mark those that it was to forget",
    "not tested with the weights": "may only hide what it knew. Set `attacker.access: weights` to see",
}
_RUN = pl.Schema(dict.fromkeys(Run._fields, pl.String))


def run(
    unlearned: list[tuple[str, str, str | None, list[str], list[tuple[str, str]]]],
    runs: list[Run],
    tasks: list[str],
    people: dict[str, list[str]],
    scores: list[Path],
    counts: list[Path],
    disclosures: Path,
    evidence: Path,
    table: Path,
) -> None:
    given = DISCLOSURES.read(disclosures).filter(COUNTED)
    asked = read_csv(evidence).cast(EVIDENCE).filter(pl.col("asked") > 0)
    margin = (pl.col("log_probability") - pl.col("shuffled_log_probability")).alias("margin")
    none = _RUN.to_frame().with_columns(pair_id=pl.lit(0, pl.Int64), margin=pl.lit(0.0))
    margins = pl.concat(
        [
            none,
            *(
                SCORES.read(file).select(
                    "pair_id", margin, **{k: pl.lit(v) for k, v in run._asdict().items()}
                )
                for run, file in zip(runs, scores, strict=True)
            ),
        ],
        how="diagonal",
    )
    counted = {task: COUNTS.read(file) for task, file in zip(tasks, counts, strict=True)}
    rows = []
    for model, before, twin, own, on_weights in unlearned:
        forgotten = [none.select("task", "pair_id")]
        for task in own:
            pairs = rows_of(counted[task], people[model]) if people[model] else counted[task]
            in_corpus = pairs.filter(pl.col("object_count") > 0)
            forgotten.append(in_corpus.select(task=pl.lit(task), pair_id="pair_id"))
        names = [f"{task}/{prompt}" for task, prompt in on_weights]
        weights = pl.format("{}/{}", "asked_task", "prompt").is_in(names).fill_null(False)
        tried = asked.filter(pl.format("{}/{}", "task", "prompt").is_in(names), model=model)
        found = (pl.concat(forgotten), given.with_columns(weights=weights), margins)
        rows.append(forgetting(model, before, twin, *found, tried_weights=not tried.is_empty()))
    write_csv(found_all := pl.concat(rows), table)
    for row in found_all.rows(named=True):
        if said := _SAID.get(row["finding"]):
            log.warning(f"`{row['model']}` {said.format(**row)}.")
