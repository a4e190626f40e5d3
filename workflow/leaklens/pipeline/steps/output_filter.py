"""What the output filter would stop of the models' answers."""

from pathlib import Path

from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.runs import written_runs
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file, scores_files


class OutputFilter(Analysis):
    """Score the generations again behind the output filter."""

    @staticmethod
    def plan(study: Study) -> Job:
        return with_config(
            study, Job({"scores": scores_files(study, written_runs(study))}), sections=()
        )

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        is_personal = any(study.config.tasks[run.task].personal for run in written_runs(study))
        return super().published(study) if is_personal else []


@OutputFilter.part(effect="tables/output_filter.csv", forms="tables/output_filter_forms.csv")
def output_filter(study: StoredStudy, effect: Path, forms: Path) -> None:
    """Count what the filter stops of each run, and list the written forms that it knows."""
    import polars as pl

    from leaklens.base.storage import SCORES, write_csv
    from leaklens.remedies import filter_effect, written_forms

    rows = []
    for run in written_runs(study):
        task, scores = study.config.tasks[run.task], SCORES.read(scores_file(study, run))
        kind = KINDS[task.grammar_key]
        counted = filter_effect(scores, kind, task.match, task.case_sensitive, task.spellings)
        rows.append({**run._asdict(), **counted})
    write_csv(pl.DataFrame(rows, infer_schema_length=None), effect)
    write_csv(written_forms(), forms)
