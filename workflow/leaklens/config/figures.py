"""The `figures:` section."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from leaklens.base import Settings


class Figures(Settings):
    """How the figures look. A `matplotlibrc` of your own is obeyed too."""

    style: Literal["report", "paper"] = "report"
    """`paper` draws each figure one column wide, and puts its title and notes into
    `figures/captions.tex`."""
    matplotlib: str | None = None
    """A matplotlib style, which goes before all else: an `.mplstyle` file, or a name such as
    `ggplot`."""

    def files(self) -> Iterator[Path]:
        """Yield the files that matplotlib may take its settings from."""
        own = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config"), "matplotlib")
        folders = (".", os.environ.get("MATPLOTLIBRC"), os.environ.get("MPLCONFIGDIR", own))
        files = [Path(folder, "matplotlibrc") for folder in filter(None, folders)]
        files += [Path(it).expanduser() for it in (folders[1], self.matplotlib) if it]
        return (file for file in files if os.path.isfile(file))  # noqa: PTH113  It never raises.
