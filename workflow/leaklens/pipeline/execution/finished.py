"""A second name for each finished content-keyed output, until Snakemake has accepted it.

Snakemake deletes the outputs of all jobs in a submission when one of them fails, and those of jobs
that ended after it was killed. A hard link keeps them, and takes no room.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leaklens.base import Provenance, content_key, measure


class Finished:
    """Keeps, restores and forgets the second names of one study's outputs."""

    def __init__(self, results: Path) -> None:
        self._folder, self._provenance = results / "work/finished", Provenance(results)

    def start_keeping(self) -> None:
        """Turn keeping on. Only whoever will `forget` may, or a forced job would never run again."""
        self._folder.mkdir(parents=True, exist_ok=True)

    def keep(self, outputs: Sequence[Path]) -> None:
        """Give a finished job's outputs their second names."""
        if self._folder.is_dir():
            self.forget(outputs)
            with suppress(OSError):  # On a file system without hard links, the work is done again.
                for output in outputs:
                    _link(output, self._kept(output))

    def has(self, outputs: Sequence[Path]) -> bool:
        """Whether all these outputs are kept."""
        return bool(outputs) and all(self._kept(output).exists() for output in outputs)

    def restore(self, outputs: Sequence[Path]) -> bool:
        """Put back the outputs that were deleted, if they are what their records say."""
        if not self.has(outputs) or all(output.exists() for output in outputs):
            return False
        for output in outputs:
            record = self._provenance.read(self._provenance.name_of(output))
            if record is None or record.sha256 != measure(self._kept(output))[0]:
                self.forget(outputs)
                return False
        try:
            for output in outputs:
                _remove(output)
                _link(self._kept(output), output)
                output.touch()
        except PermissionError:  # It is a colleague's.
            return False
        return True

    def forget(self, outputs: Sequence[Path]) -> None:
        """Remove the second names of these outputs."""
        for output in outputs:
            _remove(self._kept(output))

    def forget_all(self) -> None:
        """Remove all second names."""
        _remove(self._folder)

    def _kept(self, output: Path) -> Path:
        return self._folder / content_key(self._provenance.name_of(output))


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=os.link)
    else:
        target.hardlink_to(source)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
