# Loads the library and the config, and defines what the rules in the other files share.
# docs/architecture.md says how to read a rule.

import sys
from functools import partial
from pathlib import Path

# A checkout runs its own code, whether or not leaklens is installed.
sys.path.insert(0, str(Path(str(workflow.current_basedir)).parent))

from leaklens.base import InputError
from leaklens.base.locations import CAPTIONS, ROOT
from leaklens.base import NAME_PATTERN
from leaklens.config import doubts
from leaklens.pipeline.execution.invocation import Invocation
from leaklens.pipeline.plan.directives import Directives
from leaklens.pipeline.steps import targets

try:
    invocation = Invocation(workflow, config)
except InputError as error:
    sys.exit(f"\n{error}\n")

study = invocation.study
planned = partial(Directives, workflow, study)

RESULTS = study.results
LOGS = RESULTS / "logs"
CPU_ENV = ROOT / "envs/cpu.yaml"
GPU_ENV = ROOT / "envs/gpu.yaml"

for doubt in doubts(study.config):
    logger.warning(f"Warning: {doubt}")


wildcard_constraints:
    task=NAME_PATTERN,
    model=NAME_PATTERN,
    prompt=NAME_PATTERN,
    corpus=NAME_PATTERN,
    download=NAME_PATTERN,
    shard="(?:bundle)?[0-9a-f]{20}",
    place="[0-9]+",
    key="[0-9a-f]{20}",


def captioned(file, category):
    """Mark a picture or a table for `snakemake --report`, if workflow/report has its caption."""
    folder, *place = file.relative_to(RESULTS).parts
    caption = CAPTIONS / f"{file.stem.removesuffix('_without_answer_in_prompt')}.rst"
    if not caption.exists() or (folder, file.suffix) not in (
        ("figures", ".png"),
        ("tables", ".csv"),
    ):
        return file
    labels = {"of": " ".join(place[:-1]) or "study", "name": file.stem}
    return report(str(file), str(caption), category, labels=labels)


report: "../report/workflow.rst"


onstart:
    invocation.start()


onsuccess:
    invocation.end(succeeded=True)


onerror:
    invocation.end(succeeded=False)
