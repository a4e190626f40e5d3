from pathlib import Path
from typing import Any

from leaklens.studies.memorization.given import read_sequences
from leaklens.studies.memorization.schemas import SEQUENCES
from leaklens.studies.memorization.tokenizer import load_tokenizer


def run(file: Path, ruler: Path, sequences: Path, counts: Path | None = None) -> dict[str, Any]:
    """`counts` is a source so that its content is in the key. The reader finds it by itself."""
    frame = read_sequences(file, load_tokenizer(ruler))
    SEQUENCES.write(frame, sequences, private=True)
    return {"sequences": frame.height}
