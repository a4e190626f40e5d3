"""Figures. Each draws a frame and computes nothing."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.report.figures.association import TASK_FIGURES, VARIANTS, draw_kinds
    from leaklens.report.figures.attacks import draw_attacks, draw_canaries, draw_queries
    from leaklens.report.figures.canvas import Sheet
    from leaklens.report.figures.explained import PANELS, SHOWN_TERMS, draw_explained
    from leaklens.report.figures.latex import latex_figure
    from leaklens.report.figures.membership import draw_by_duplicates, draw_roc
    from leaklens.report.figures.memorization import memorization_drawers
    from leaklens.report.figures.planted import draw_planted
    from leaklens.report.figures.remedies import draw_leakage, draw_reliability, draw_remedies
    from leaklens.report.figures.series import draw_over_training
    from leaklens.report.figures.style import Palette
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "PANELS", "SHOWN_TERMS", "TASK_FIGURES", "VARIANTS", "Palette", "Sheet", "draw_attacks",
    "draw_by_duplicates", "draw_canaries", "draw_explained", "draw_kinds", "draw_leakage",
    "draw_over_training", "draw_planted", "draw_queries", "draw_reliability", "draw_remedies",
    "draw_roc", "latex_figure", "memorization_drawers",
]  # fmt: skip
