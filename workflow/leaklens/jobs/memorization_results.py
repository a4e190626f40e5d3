from pathlib import Path

from leaklens.memorization.results import results
from leaklens.memorization.schemas import MEMORIZATION, VERDICTS, read_without_tokens


def run(verdicts: Path, sequences: Path, probabilities: list[float], table: Path) -> None:
    frame = results(VERDICTS.read(verdicts), read_without_tokens(sequences), probabilities)
    MEMORIZATION.write(frame, table)
