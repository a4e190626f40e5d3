from pathlib import Path

from leaklens.base.storage.schemas import ACCURACY
from leaklens.base.storage.tables import write_csv
from leaklens.studies.memorization import analysis


def run(by_model: list[Path], names: list[str], models: Path, accuracy: Path, table: Path) -> None:
    rows = analysis.read_rows(names, by_model, models)
    write_csv(analysis.beside_association(ACCURACY.read(accuracy), rows), table)
