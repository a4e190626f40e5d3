# Loads the library and the config. The other files hold the rules.

import sys
from pathlib import Path

# A checkout runs its own code, whether or not leaklens is installed.
sys.path.insert(0, str(Path(str(workflow.current_basedir)).parent))

from leaklens.base.names import NAME_PATTERN
from leaklens.config.references import doubts
from leaklens.base.errors import InputError
from leaklens.base.locations import CAPTIONS
from leaklens.pipeline.execution.invocation import Invocation
from leaklens.pipeline.plan import counting, scoring, targets
from leaklens.pipeline.plan.rules import ANY_RULE, Rules, decided_by, made_by, yours_or_made_by

try:
    invocation = Invocation(workflow, config)
except InputError as error:
    sys.exit(f"\n{error}\n")

study = invocation.study
RESULTS = study.results

# Gives each rule below its log, environment, threads and resources, and the `launch` and `request`
# of its command. docs/architecture.md says how to read a rule.
workflow = Rules(workflow, study)

for doubt in doubts(study.config):
    logger.warning(f"Warning: {doubt}")


wildcard_constraints:
    task=NAME_PATTERN,
    model=NAME_PATTERN,
    prompt=NAME_PATTERN,
    corpus=NAME_PATTERN,
    download=NAME_PATTERN,
    shard="(?:bundle)?[0-9a-f]{20}",
    key="[0-9a-f]{20}",


def figure_outputs(*stems, category):
    """The three files of each figure. Its caption is workflow/report/<its name>.rst."""
    files = []
    for stem in stems:
        *place, name = Path(stem).parts[1:]
        caption = CAPTIONS / f"{name.removesuffix('_without_answer_in_prompt')}.rst"
        labels = {"of": " ".join(place) or "study", "figure": name}
        picture = report(f"{RESULTS}/{stem}.png", str(caption), category, labels=labels)
        files += [picture, f"{RESULTS}/{stem}.pdf", f"{RESULTS}/{stem}.csv"]
    return files


def table_output(name, category="Tables"):
    """A table for `snakemake --report`. Its caption is workflow/report/<its name>.rst."""
    caption = CAPTIONS / f"{Path(name).stem}.rst"
    return report(f"{RESULTS}/{name}", str(caption), category, labels={"table": Path(name).stem})


report: "../report/workflow.rst"


onstart:
    invocation.start()


onsuccess:
    invocation.end(succeeded=True)


onerror:
    invocation.end(succeeded=False)
