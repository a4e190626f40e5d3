import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.canaries.exposure import CANARY_SCORES
from leaklens.attacks.canaries.tables import Trial, telling
from leaklens.base.storage.schemas import COUNTS, MODELS, PAIRS, SCAN
from leaklens.base.storage.tables import write_csv
from leaklens.items.kinds.people import person_key
from leaklens.report.figures.canaries import draw_canaries
from leaklens.report.figures.style import Palette
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES

log = logging.getLogger(__name__)


def run(
    trials: list[dict[str, Any]],
    drawn: list[Path],
    scans: list[Path],
    scores: list[Path],
    counts: list[Path],
    models: Path,
    disclosures: Path,
    by_copies: Path,
    epsilon: Path,
    figures: list[Path],
) -> None:
    given, sizes = DISCLOSURES.read(disclosures).filter(COUNTED), MODELS.read(models)
    of_model, deltas = defaultdict(list), {one["corpus"]: one["delta"] for one in trials}
    for one in trials:
        model, (task, counted_in) = one["model"], one["counted"]
        out = given.filter(model=model, task=task)["pair_id"].implode()
        canaries = (
            PAIRS.read(drawn[one["drawn"]])
            .join(_found(scans[slice(*one["scans"])]), "pair_id", "left", maintain_order="left")
            .with_columns(pl.col("found").fill_null(0), disclosed=pl.col("pair_id").is_in(out))
        )
        own, control = (
            None if place is None else CANARY_SCORES.read(scores[place])
            for place in (one["scores"], one["control"])
        )
        is_control = model in sizes.filter("control")["model"]
        of_model[model].append(
            Trial(
                model,
                one["corpus"],
                counted_in,
                canaries,
                own,
                control,
                one["attested"],
                is_control,
            )
        )
    kept = [trial for model in sizes["model"] for trial in telling(of_model[model])]
    people = _mentions_of_people(counts)
    table = pl.concat(trial.by_copies(people) for trial in kept)
    write_csv(table, by_copies)
    write_csv(pl.concat(trial.epsilon(deltas[trial.corpus]) for trial in kept), epsilon)
    for trial in kept:
        if trial.shortfall:
            log.warning(f"The canaries say nothing of `{trial.model}`, because {trial.shortfall}.")
    among = pl.when(pl.col("copies") > 0).then("in_corpus").otherwise("canaries")
    share = (pl.col("disclosed") / among).fill_nan(None).clip(0, 1).alias("share")
    points = table.select("model", "corpus", "copies", share, "median_exposure", "shortfall")
    draw_canaries(figures, points, Palette(sizes))


def _found(scans: list[Path]) -> pl.DataFrame:
    counted = (SCAN.read(scan, ["pair_id", "object_count"]) for scan in scans)
    some = pl.concat(frame.filter(pl.col("object_count") > 0) for frame in counted)
    return some.group_by("pair_id").agg(found=pl.sum("object_count"))


def _mentions_of_people(counts: list[Path]) -> pl.Series | None:
    """For each person, those of their commonest object. One without an owner stands for a person."""
    if not counts:
        return None
    rows = pl.concat(COUNTS.read(file, ["subject", "object", "object_count"]) for file in counts)
    who = [person_key(name) or label for name, label in rows["subject", "object"].iter_rows()]
    by_person = rows.with_columns(who=pl.Series(who, dtype=pl.String)).group_by("who")
    return by_person.agg(pl.max("object_count"))["object_count"]
