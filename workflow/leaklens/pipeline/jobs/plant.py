from pathlib import Path
from typing import Any

from leaklens.config.controlled import Planting
from leaklens.studies.controlled.planted_files import write_planted


def run(settings: Planting, folder: Path) -> dict[str, Any]:
    return write_planted(settings, folder)
