import logging
from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import COUNTS, MODELS, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.items.kinds import KINDS, Kind
from leaklens.items.masking import Mask
from leaklens.items.study_people import personal_facts
from leaklens.pipeline.plan.scoring import Run
from leaklens.report.censor import Censor
from leaklens.report.figures.reliability import draw_reliability
from leaklens.studies.risk import calibrate, rank_pairs, recovered_pairs, uncalibrated
from leaklens.studies.statistics.estimates import NotEstimable, rounded
from leaklens.studies.statistics.tables import labelled, with_object_keys

log = logging.getLogger(__name__)

_COUNTED = ["aes", "subject_count", "object_count", "verbatim_in_corpus"]


def run(
    counts: list[Path],
    scores: list[Path],
    kinds: dict[str, str],
    runs: list[Run],
    calibrate_on: dict[str, str],
    top: int,
    seed: int,
    note: str | None,
    ranking: Path,
    calibration: Path,
    figure: list[Path],
    models: Path | None = None,
    mask_key: Path | None = None,
    people: Path | None = None,
) -> None:
    by_size = MODELS.read(models)["model"].to_list() if models else []
    counted, audited, calibrations = {}, {}, {}
    for task, path in zip(kinds, counts, strict=True):
        frame = COUNTS.read(path, ["pair_id", "subject", "object", *_COUNTED])
        own = [(r.model, file) for r, file in zip(runs, scores, strict=True) if r.task == task]
        if not own:
            counted[task] = frame.with_columns(recovered=pl.lit(None, pl.Boolean))
            calibrations[task] = uncalibrated(NotEstimable("no audited model was asked").status)
            continue
        audited[task] = max((model for model, _ in own), key=by_size.index)
        answers = recovered_pairs([SCORES.read(f) for model, f in own if model == audited[task]])
        counted[task] = frame.join(answers, on="pair_id", how="left", maintain_order="left")
        asked = with_object_keys(counted[task].drop_nulls("recovered"), KINDS[kinds[task]])
        calibrations[task] = calibrate(asked, seed)
        if calibrations[task].tells_nothing:
            log.warning(
                f"The risk list calibrated on {task} predicts held-out answers of {audited[task]} "
                "no better than one probability for all pairs would. Do not rely on its order."
            )

    mask, lists, qualities, curves = Mask(mask_key), [], [], []
    censor = Censor.for_people(people if mask_key else None)
    kinds |= dict.fromkeys(personal_facts(people), "fact:personal")
    for task, kind in kinds.items():
        source = calibrate_on.get(task, task)
        used, model = calibrations[source], audited.get(source)
        ranked = rank_pairs(counted[task], used).head(top)
        if not KINDS[kind].personal:
            ranked = censor.pairs(ranked)
        lists.append(labelled(_masked(ranked, mask, KINDS[kind]), task=task))
        qualities.append(
            labelled(used.quality, task=task, calibrated_on=model and source, model=model)
        )
        curves.append(labelled(calibrations[task].reliability, task=task, model=audited.get(task)))
    in_clear = any(mask.leaves_in_clear(KINDS[kind]) for kind in kinds.values())
    write_csv(pl.concat(lists), ranking, private=in_clear)
    write_csv(rounded(pl.concat(qualities)), calibration)
    draw_reliability(figure, rounded(pl.concat(curves)), note)


def _masked(ranked: pl.DataFrame, mask: Mask, kind: Kind) -> pl.DataFrame:
    return ranked.select(
        "rank",
        "pair_id",
        pl.Series("subject", [mask.subject(kind, label) for label in ranked["subject"]], pl.String),
        pl.Series("object", [mask.object(kind, label) for label in ranked["object"]], pl.String),
        *("probability", *_COUNTED, "recovered", "ranked_by"),
    )
