"""The figures' words for a paper."""

from pathlib import Path

from leaklens.base.storage import write_text
from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import STEPS
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study


class Captions(Analysis):
    """Write a LaTeX figure, with its caption, for each picture."""

    @staticmethod
    def plan(study: Study) -> Job:
        others = (step for step in STEPS.values() if step is not Captions)
        files = (file for step in others for file in step.published(study))
        pictures = [file for file in files if file.suffix == ".png"]
        return with_config(study, Job({"pictures": pictures}), sections=())


@Captions.part(tex="figures/captions.tex", when=lambda study: study.config.figures.style == "paper")
def latex_captions(study: StoredStudy, tex: Path) -> None:
    """Put each picture's own words before the caption of its sort of figure."""
    from leaklens.report.figures import latex_figure

    blocks = (
        latex_figure(picture, study.results / "figures") for picture in study.files_of(".png")
    )
    write_text(tex, "\n".join(blocks))
