from pathlib import Path

from leaklens.report.censor import Censor
from leaklens.studies.memorization.results import results
from leaklens.studies.memorization.schemas import MEMORIZATION, VERDICTS, read_without_tokens


def run(
    verdicts: Path,
    sequences: Path,
    probabilities: list[float],
    table: Path,
    people: Path | None = None,
) -> None:
    listed = Censor.for_people(people).column(read_without_tokens(sequences), "subset")
    frame = results(VERDICTS.read(verdicts), listed, probabilities)
    MEMORIZATION.write(frame, table)
