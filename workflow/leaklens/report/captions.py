"""The captions in workflow/report. They also declare the figures that are drawn as a family."""

import re
from typing import NamedTuple

from leaklens.base.locations import CAPTIONS

_DECLARATION = re.compile(r"\.\. For (?P<family>[^:,]+)(?:, with (?P<needs>\w+))?: (?P<title>.+)")
"""A first line that reStructuredText takes for a comment."""

TASK_FAMILY, MEMORIZATION_FAMILY = "each task and prompt", "memorization"


class DeclaredFigure(NamedTuple):
    """A figure that a caption's first line declares."""

    title: str
    needs: str | None
    """A setting without which the figure is not drawn."""


def caption(name: str) -> str:
    """Read a caption onto one line. It is empty where there is none."""
    path = CAPTIONS / f"{name}.rst"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return " ".join(_DECLARATION.sub("", text).split())


def declared_figures(family: str) -> dict[str, DeclaredFigure]:
    """List a family's figures by name."""
    return {
        path.stem: DeclaredFigure(found["title"], found["needs"])
        for path in sorted(CAPTIONS.glob("*.rst"))
        if (found := _DECLARATION.match(path.read_text(encoding="utf-8")))
        and found["family"] == family
    }
