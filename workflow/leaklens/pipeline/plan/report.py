"""report.html."""

from typing import Any

from leaklens.base.locations import CAPTIONS
from leaklens.config.paths import unread_files
from leaklens.pipeline.plan.counting import PASSAGES
from leaklens.pipeline.plan.gate import disclosure_inputs
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.masking import mask_key_inputs, people_inputs
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.targets import published

REPORT = "report.html"
SIGNOFF = "signoff.html"


def report_page(study: Study) -> Job:
    facts = [name for name, task in study.config.tasks.items() if not task.personal]
    return Job(
        inputs={
            "outputs": [f for f in published(study) if not f.is_relative_to(study.file("private"))],
            "passages": [study.file(PASSAGES, task=task) for task in facts],
            **mask_key_inputs(study),
            **people_inputs(study),
            **disclosure_inputs(study),
        },
        settings={"config": study.shown_config, "unread": list(unread_files(study.config))},
        unkeyed_inputs=[
            path.read_text(encoding="utf-8") for path in sorted(CAPTIONS.glob("*.rst"))
        ],
        needs=Needs(mem_mb=4_000),
        personal=True,
    )


report = report_page  # Its released name.


def shown_config(study: Study) -> dict[str, Any]:
    return study.shown_config
