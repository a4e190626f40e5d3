from pathlib import Path

from leaklens.base.storage.tables import write_csv
from leaklens.studies.controlled.mitigations import trainings


def run(mitigations: dict[str, str], folders: list[Path], table: Path) -> None:
    write_csv(trainings(mitigations, folders), table)
