from pathlib import Path

from leaklens.base.storage.tables import write_csv
from leaklens.report.censor import Censor
from leaklens.studies.memorization import analysis
from leaklens.studies.memorization.schemas import read_without_tokens


def run(
    by_model: list[Path],
    names: list[str],
    models: Path,
    sequences: Path,
    twins: dict[str, str],
    shard_names: list[str],
    summary: Path,
    fits: Path,
    by_all: Path,
    places: Path,
    as_published: bool = True,
    earlier: list[str] | None = None,
    people: Path | None = None,
) -> None:
    rows = analysis.read_rows(names, by_model, models)
    listed = Censor.for_people(people).column(read_without_tokens(sequences), "subset")
    placed = analysis.with_shard_names(listed, shard_names)
    texts = analysis.with_texts(rows, sequences)
    write_csv(analysis.summary(texts, analysis.repeated_given(sequences)), summary)
    write_csv(
        analysis.fits(rows, [*twins.values(), *(earlier or [])], as_published=as_published), fits
    )
    write_csv(analysis.reproduced_by_all(rows, placed), by_all)
    write_csv(placed, places)
