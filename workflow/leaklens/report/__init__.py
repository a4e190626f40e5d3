"""How are the results shown? Figures, report.html and the record for signing."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.report import figures
    from leaklens.report.captions import MEMORIZATION_FAMILY, TASK_FAMILY, declared_figures
    from leaklens.report.caveats import caveats_of
    from leaklens.report.censor import Censor
    from leaklens.report.page import build_page, build_signoff
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "MEMORIZATION_FAMILY", "TASK_FAMILY", "Censor", "build_page", "build_signoff", "caveats_of",
    "declared_figures", "figures",
]  # fmt: skip
