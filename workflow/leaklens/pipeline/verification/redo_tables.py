"""The tables, the figures' points, the verdict and the pages, made again from what they were made of.

Each is held against its stored twin, whose own inputs are checked in turn. The chain ends at the
evidence: the scans and what the models gave.
"""

import json
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from leaklens.base import VERSION, Provenance, Record, code_state
from leaklens.base.locations import PUBLISHED_COUNTS
from leaklens.config import Config
from leaklens.pipeline.execution.runner import checked_call
from leaklens.pipeline.plan.analysis import Analysis, Part, paths_of
from leaklens.pipeline.plan.job import listed
from leaklens.pipeline.plan.mask_key import mask_key_place
from leaklens.pipeline.plan.request import request_for
from leaklens.pipeline.plan.step import Notes
from leaklens.pipeline.plan.stored import StoredStudy, without_keys
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import STEPS
from leaklens.pipeline.steps.counting import PASSAGES_FILE
from leaklens.pipeline.steps.figures import TaskFigures
from leaklens.pipeline.steps.models import MODELS_FILE, ModelsTable
from leaklens.pipeline.steps.people import people_file
from leaklens.pipeline.steps.report import SIGNOFF_FILE, ReportPage
from leaklens.pipeline.steps.verdict import GATE_TABLE, RELEASE_TABLE, disclosures_file
from leaklens.pipeline.verification.check import Check, Evidence, Sample
from leaklens.pipeline.verification.comparing import differences_in
from leaklens.verdict import VERDICT

_PICTURES = (".png", ".pdf")
_PARTS = {
    part.function.__name__: part
    for step in STEPS.values()
    if issubclass(step, Analysis)
    for part in step.parts
    if part.function.__name__ != "make_filter"  # The manifest withholds what a filter allows.
}
_STEPS = (ModelsTable.name, TaskFigures.name, ReportPage.name)
_SAME_IN_EVERY_RELEASE = (VERDICT, GATE_TABLE, RELEASE_TABLE, "tables/accuracy.csv")
"""Other tables have gained rows and better intervals, so there a difference proves nothing."""
_OTHER_CODE = "other code made them. Run the study again, which keeps its scans and answers"


class _OutOfReach(Exception):
    """A job needs a file of the user's that is not here."""


def make_tables_again(evidence: Evidence, _sample: Sample) -> Check:
    """Run each cheap step again, into a folder of its own, and compare."""
    jobs = defaultdict(list)
    for name, record in evidence.manifest.outputs.items():
        if record.job in (*_PARTS, *_STEPS) and not name.endswith(_PICTURES):
            jobs[record.job, *record.wildcards.values()].append(name)
    check, compared, left_out = Check(""), 0, defaultdict[str, list[str]](list)
    this_code = VERSION, code_state()
    for names in jobs.values():
        record = Provenance(evidence.results).read(names[0]) or evidence.manifest.outputs[names[0]]
        is_ours = (record.packages.get("leaklens"), record.code) == this_code
        try:
            problems = list(_made_again(evidence, record, names, exactly=is_ours))
        except _OutOfReach as lack:
            left_out[str(lack)] += names
        except Exception:
            if is_ours:
                raise
            left_out[_OTHER_CODE] += names
        else:
            hint = "" if is_ours else ". Other code made it, so run the study again to be sure"
            for name, problem in problems:
                if is_ours or name in _SAME_IN_EVERY_RELEASE:
                    check.problems.append(
                        f"{name} does not follow from its evidence: {problem}{hint}"
                    )
                elif name not in left_out[_OTHER_CODE]:
                    left_out[_OTHER_CODE].append(name)
            compared += len(names)
    check.summary = f"{compared:,} tables, verdicts and pages, made again from their evidence"
    check.unchecked = [
        f"what {names[0]} and {len(names) - 1:,} more files say, since {why}"
        for why, names in left_out.items()
        if names
    ]
    return check


def _made_again(
    evidence: Evidence, record: Record, names: list[str], *, exactly: bool
) -> Iterator[tuple[str, str]]:
    """Yield each file that differs, and how.

    Without `exactly`, only the numbers and the rulings are compared, since wordings change.
    """
    with tempfile.TemporaryDirectory(prefix="leaklens-") as scratch, _unheard():
        folder = Path(scratch)
        if record.job == ReportPage.name:
            notes = _pages(evidence, record, folder, exactly=exactly)
        elif record.job in _PARTS:
            notes = _part(evidence, record, _PARTS[record.job], folder)
        else:
            notes = _step(evidence, record, names, folder)
        for name in names:
            found = differences_in(evidence.results / name, folder / name, exactly=exactly)
            yield from ((name, one) for one in found)
    if exactly and json.loads(json.dumps(notes or {})) != record.notes:
        yield names[0], "its record has other notes than its step gives"


def _study(evidence: Evidence, record: Record) -> StoredStudy:
    config = Config.model_validate(evidence.manifest.config | {"results": str(evidence.results)})
    sources = {
        name: [PUBLISHED_COUNTS] if name == "published" else list(map(evidence.place_of, own))
        for name, own in record.sources.items()
    }
    # Of all that the study has, and not of what the record claims to have read.
    files = without_keys(evidence.results / name for name in evidence.manifest.outputs)
    return StoredStudy(config, files, record.settings.get("shards", {}), sources)


def _part(evidence: Evidence, record: Record, part: Part, folder: Path) -> Notes | None:
    study = _study(evidence, record)
    forgetting = (model.unlearn for model in study.config.models.values() if model.unlearn)
    if record.job == "unlearning_table" and any(section.people for section in forgetting):
        raise _OutOfReach("the manifest withholds whom a model was to forget")
    if baseline := study.sources.get("baseline"):
        _require_mask_key(study)
        if not all(file.exists() for file in baseline):
            raise _OutOfReach("the baseline's results are not here")
    moved = partial(_moved, evidence.results, folder)
    outputs = {
        name: moved([given])[0] if isinstance(given, Path) else moved(listed(given))
        for name, given in paths_of(Study(study.config), part, record.wildcards).items()
    }
    return part.function(study, **record.wildcards, **outputs)


def _step(evidence: Evidence, record: Record, names: list[str], folder: Path) -> Notes | None:
    outputs: dict[str, Any] = {"figures": [folder / name for name in names]}
    if record.job == ModelsTable.name:
        outputs = {"models": folder / MODELS_FILE, "table": folder / ModelsTable.output}
    request = request_for(_study(evidence, record), STEPS[record.job], record.wildcards, outputs)
    return checked_call(request, 0)()


def _pages(evidence: Evidence, record: Record, folder: Path, *, exactly: bool) -> Notes | None:
    study = _study(evidence, record)
    if not exactly:
        raise _OutOfReach(_OTHER_CODE)
    if evidence.results.resolve().name != evidence.former_results.resolve().name:
        raise _OutOfReach("the pages name the study's folder, which has been renamed")
    now = Provenance(evidence.results).trace([evidence.results / ReportPage.output]).values()
    if max(one.started for one in now) > record.started:
        raise _OutOfReach("the pages give the times of jobs that have run again. Run the study")
    private = {"people": people_file(study), "disclosures": disclosures_file(study)}
    inputs = [evidence.results / name for name in record.inputs]
    passages = [
        file for file in inputs if file.parent == study.results / Path(PASSAGES_FILE).parent
    ]
    return ReportPage.run(
        results=evidence.results,
        outputs=[file for file in inputs if file not in (*passages, *private.values())],
        passages=passages,
        config=Config.model_validate(evidence.manifest.config),
        page=folder / ReportPage.output,
        signoff=folder / SIGNOFF_FILE,
        mask_key=_require_mask_key(study),
        unread=record.settings["unread"],
        **private,
    )


def _require_mask_key(study: Study) -> Path | None:
    if not (study.config.mask_pii and study.has_people):
        return None
    if not (path := mask_key_place(study)).is_file():
        raise _OutOfReach("the key of the pseudonyms is not here")
    return path


def _moved(results: Path, folder: Path, files: Any) -> list[Path]:
    return [folder / file.relative_to(results) for file in files if file.suffix not in _PICTURES]


@contextmanager
def _unheard() -> Iterator[None]:
    """Keep the steps' warnings, which the study has given already, off the terminal."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
