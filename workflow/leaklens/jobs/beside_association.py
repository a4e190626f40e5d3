from pathlib import Path

from leaklens.memorization import analysis
from leaklens.storage.schemas import ACCURACY
from leaklens.storage.tables import write_csv


def run(by_model: list[Path], names: list[str], models: Path, accuracy: Path, table: Path) -> None:
    rows = analysis.read_rows(names, by_model, models)
    write_csv(analysis.beside_association(ACCURACY.read(accuracy), rows), table)
