"""Work saved beside an output, so that a killed job goes on where it was."""

import os
import time
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.files import checkpoint_path
from leaklens.base.storage.tables import Table

_STATE = Table("checkpoint", {})


class Checkpoint:
    """A frame and notes, replaced atomically.

    The file is no declared output, because Snakemake deletes those when a job fails. Its name
    comes from the output's, which holds the key of every setting and input, so a checkpoint from
    other settings is never found.
    """

    def __init__(self, output: Path) -> None:
        self.path = checkpoint_path(output)
        self._seconds = float(os.environ.get("LEAKLENS_CHECKPOINT_SECONDS", "30"))
        self._saved_at = time.monotonic()

    def load(self) -> tuple[pl.DataFrame, dict[str, Any]] | None:
        """Return the saved frame and notes, or None if nothing is saved."""
        if not self.path.exists():
            return None
        return _STATE.read(self.path), _STATE.notes(self.path)

    def due(self) -> bool:
        """Whether it is time to save again."""
        return time.monotonic() - self._saved_at >= self._seconds

    def save(self, frame: pl.DataFrame, notes: dict[str, Any] | None = None) -> None:
        """Save a frame and notes, in place of the earlier ones."""
        _STATE.write(frame, self.path, private=True, notes=notes)
        self._saved_at = time.monotonic()

    def remove(self) -> None:
        """Delete the checkpoint, if there is one."""
        self.path.unlink(missing_ok=True)
