"""A figure as LaTeX, with the words that the paper style leaves out of the picture."""

import re
from pathlib import Path

from PIL import Image

from leaklens.report.captions import caption
from leaklens.report.figures.style import COLUMN_WIDTH

_ESCAPED = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "ρ": r"$\rho$", "`": ""}
)


def latex_figure(picture: Path, folder: Path) -> str:
    """Write the figure of a picture's PDF, whose path counts from `folder`."""
    with Image.open(picture) as image:
        title, note = image.info["Title"], image.info.get("Description", "")
        is_wide = image.width / image.info["dpi"][0] > 1.1 * COLUMN_WIDTH
    general = caption(picture.stem.removesuffix("_without_answer_in_prompt"))
    said = " ".join(filter(None, [f"{title[:1].upper()}{title[1:]}.", general, note]))
    name, sort = picture.relative_to(folder).with_suffix(""), "figure*" if is_wide else "figure"
    return (
        f"\\begin{{{sort}}}\n  \\centering\n  \\includegraphics{{{name}.pdf}}\n"
        f"  \\caption{{{said.translate(_ESCAPED)}}}\n"
        f"  \\label{{fig:{re.sub(r'[^A-Za-z0-9]+', '-', str(name))}}}\n\\end{{{sort}}}\n"
    )
