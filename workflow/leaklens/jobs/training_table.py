from pathlib import Path

from leaklens.mitigation.effects import trainings
from leaklens.storage.tables import write_csv


def run(mitigations: dict[str, str], folders: list[Path], table: Path) -> None:
    write_csv(trainings(mitigations, folders), table)
