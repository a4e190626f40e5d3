from pathlib import Path
from typing import Any

from leaklens.config.memorization import SampleName
from leaklens.studies.memorization.sampling import take_samples
from leaklens.studies.memorization.schemas import FINGERPRINTS, SEQUENCES


def run(
    candidates: list[Path],
    fingerprints: Path,
    occurrences: list[Path],
    samples: list[SampleName],
    size: int,
    sequences: Path,
) -> dict[str, Any]:
    frame = take_samples(candidates, FINGERPRINTS.read(fingerprints), occurrences, samples, size)
    SEQUENCES.write(frame, sequences, private=True)
    return {"sequences": frame.height, **{name: int(frame[name].sum()) for name in samples}}
