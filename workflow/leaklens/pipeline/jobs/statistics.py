from collections import defaultdict
from pathlib import Path

import polars as pl

from leaklens.base.progress import Progress
from leaklens.base.storage.schemas import MODELS
from leaklens.base.storage.tables import write_csv
from leaklens.config.counting import Aes
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.scoring import Run
from leaklens.report.figures.explained import PANELS, SHOWN_TERMS, draw_explained
from leaklens.report.figures.style import Palette
from leaklens.studies.association.observations import observations
from leaklens.studies.statistics.tables import labelled, statistics_of, with_object_keys

_ONLY_LISTED = ("log10_occurrence", "cooccurrence")
"""Terms that the figure's CSV has, though no panel draws them."""


def run(
    runs: list[Run],
    scores: list[Path],
    counts: list[Path],
    models: Path,
    kinds: dict[str, str],
    main_prompts: dict[str, str],
    series: list[str],
    aes: Aes,
    seed: int,
    note: str | None,
    tables: list[Path],
    figure: list[Path],
) -> None:
    listed = MODELS.read(models)
    sizes = dict(listed.filter(pl.col("model").is_in(series)).select("model", "parameters").rows())
    scores_of, counts_of = (
        dict(zip(runs, scores, strict=True)),
        dict(zip(kinds, counts, strict=True)),
    )
    pieces, progress = defaultdict(list), Progress(len(runs), "runs")
    for task, prompt in dict.fromkeys((asked.task, asked.prompt) for asked in runs):
        by_model = {
            model: with_object_keys(
                observations(counts_of[task], [file], [model]), KINDS[kinds[task]]
            )
            for model in listed["model"]
            if (file := scores_of.get(Run(task, model, prompt)))
        }
        for name, piece in statistics_of(by_model, sizes, aes, seed):
            pieces[name].append(labelled(piece, task=task, prompt=prompt))
        progress.advance(len(by_model))
    whole = {name: pl.concat(frames) for name, frames in pieces.items()}
    for path in tables:
        write_csv(whole[path.stem], path)

    points = pl.concat(
        [labelled(whole[name], table=name) for name in PANELS], how="diagonal"
    ).filter(
        pl.col("subset") == "all",
        pl.col("prompt") == pl.col("task").replace_strict(main_prompts),
        pl.col("term").is_in([*SHOWN_TERMS, *_ONLY_LISTED])
        | (pl.col("table") == "distance_weights"),
    )
    columns = ("table", "task", "prompt", "model", "term", "estimate", "low", "high", "configured")
    draw_explained(figure, points.select(*columns, "status"), Palette(listed), note)
