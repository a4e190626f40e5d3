"""Work saved beside an output, so that a killed job goes on where it was."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.files import checkpoint_path, create_once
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


class Journal:
    """The checkpoint of work that is too large to save again and again: one entry after another."""

    def __init__(self, output: Path) -> None:
        self.path = checkpoint_path(output)
        create_once(self.path, "", private=True)

    def entries(self) -> Iterator[Any]:
        """Yield the entries so far, and drop what a killed job left half written after them."""
        with self.path.open("r+b") as file:
            while line := file.readline():
                if not line.endswith(b"\n") or b"\0" in line:
                    file.truncate(file.tell() - len(line))
                    return
                yield json.loads(line)

    def append(self, entry: object) -> None:
        """Add a JSON value, once all the `entries` have been read."""
        with self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps(entry) + "\n")
