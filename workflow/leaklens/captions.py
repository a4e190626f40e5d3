"""The captions in workflow/report. They also declare the figures that each task and prompt gets."""

from leaklens.locations import CAPTIONS

_DECLARATION = ".. For each task and prompt: "
"""A first line that reStructuredText takes for a comment. The figure's title follows."""


def caption(name: str) -> str:
    """On one line, or empty where there is none."""
    path = CAPTIONS / f"{name}.rst"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return " ".join(" ".join(line for line in lines if not line.startswith(_DECLARATION)).split())


def task_figure_titles() -> dict[str, str]:
    paths = sorted(CAPTIONS.glob("*.rst"))
    firsts = {path.stem: path.read_text(encoding="utf-8").partition("\n")[0] for path in paths}
    return {
        name: line.removeprefix(_DECLARATION)
        for name, line in firsts.items()
        if line.startswith(_DECLARATION)
    }
