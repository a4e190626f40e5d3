"""What each remedy stops, and what it costs."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base.storage import write_json
from leaklens.config import (
    Dtype,
    Runtime,
    forgotten_tasks,
    held_out_corpus,
    holds_conversations,
    model_before,
    remedies_taken,
    twin_of,
)
from leaklens.corpus import Reading
from leaklens.pipeline.plan.analysis import OPTIONAL_SECTIONS, Analysis, figure, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.runs import Run, attack_of, prompt_runs, runs
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file, scores_files
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.counting import counts_file, counts_files
from leaklens.pipeline.steps.models import (
    card_file,
    chat_key,
    load_pinned,
    model_needs,
    model_source,
)
from leaklens.pipeline.steps.verdict import (
    DISCLOSURES_FILE,
    EVIDENCE_TABLE,
    disclosures_file,
    has_disclosures,
)

if TYPE_CHECKING:
    import polars as pl


log = logging.getLogger(__name__)

_HELD_OUT_TABLE = "tables/held_out.csv"
_UNLEARNED = {
    "still discloses": "has not forgotten: {by_queries:,} of {objects:,} objects still come out",
    "only hides": "only hides: with the weights, {with_weights:,} of {objects:,} objects come back",
    "leaves a trace": "gives nothing out, but its probabilities still mark those that it was to forget",
    "not tested with the weights": "may only hide what it knew. Set `attacker.access: weights` to see",
}


class HeldOutLoss(Step):
    """Measure one model's loss on text that it never saw."""

    output = "work/held_out/{model}/{key}.json"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        spec, corpus = study.config.models[model], held_out_corpus(study.config)
        assert corpus is not None
        chat = bool(spec.chat) and holds_conversations(study.config, corpus)
        return Job(
            inputs={"card": card_file(study, model)},
            sources={"weights": model_source(study, model), "shards": shards(study, corpus)},
            settings={"reading": study.config.reading(corpus), "dtype": spec.dtype, "chat": chat},
            unkeyed_inputs=chat_key(study, model) if chat else None,
            needs=model_needs(study, model),
            personal=True,
        )

    @staticmethod
    def run(
        card: Path,
        weights: Path,
        shards: list[Path],
        reading: Reading,
        dtype: Dtype,
        chat: bool,
        runtime: Runtime,
        loss: Path,
    ) -> Notes:
        from leaklens.models.training import CorpusText, held_out_loss

        model, _ = load_pinned(weights, card, dtype, runtime)
        write_json(loss, found := held_out_loss(model, CorpusText(shards, reading), chat=chat))
        return found | model.notes


class Remedies(Analysis):
    """Set each remedy beside the model before it, with what it stops and what it costs."""

    @staticmethod
    def plan(study: Study) -> Job:
        is_judged, unlearned = _remedies(study) or _unlearned(study), _unlearned(study)
        inputs = {
            "losses": _loss_files(study),
            "disclosures": disclosures_file(study) if is_judged else None,
            "evidence": study.file(EVIDENCE_TABLE) if is_judged else None,
            "scores": scores_files(study, prompt_runs(study) if unlearned else []),
            "counts": counts_files(study) if unlearned else [],
        }
        return with_config(study, Job(inputs), sections=OPTIONAL_SECTIONS)


def _with_loss(study: Study) -> list[str]:
    models = study.config.models if held_out_corpus(study.config) else {}
    return [name for name in models if models[study.config.unfiltered(name)].has_weights]


def _remedies(study: Study) -> dict[str, str]:
    """Pair each remedy with the model before it.

    Without `held_out`, tables/mitigations.csv has the trained ones.
    """
    config = study.config
    if not (any(task.personal for task in config.real_tasks().values()) and has_disclosures(study)):
        return {}
    found = {name: before for name in config.models if (before := model_before(config, name))}
    only_trained = all(
        (spec := config.models[name]).train and not (spec.unlearn or spec.remedy_for)
        for name in found
    )
    return {} if only_trained and not _with_loss(study) else found


def _unlearned(study: Study) -> list[str]:
    models = study.config.models if has_disclosures(study) else {}
    return [name for name, model in models.items() if model.unlearn]


def _loss_files(study: Study) -> list[Path]:
    own = map(study.config.unfiltered, _with_loss(study))
    return [study.output(HeldOutLoss, model=name) for name in own]


@Remedies.part(table=_HELD_OUT_TABLE, when=_with_loss)
def held_out_table(study: StoredStudy, table: Path) -> None:
    """List every local model's held-out loss."""
    import polars as pl

    from leaklens.base.storage import write_csv

    found = pl.DataFrame([json.loads(file.read_text()) for file in _loss_files(study)])
    listed = found.select(
        model=pl.Series(_with_loss(study)),
        loss="held_out_loss",
        bits_per_byte="held_out_bits_per_byte",
        documents="documents",
        tokens="tokens",
    )
    write_csv(listed, table)


@Remedies.part(
    table="tables/remedies.csv", figures=figure("figures/disclosed_vs_loss"), when=_remedies
)
def compare_remedies(study: StoredStudy, table: Path, figures: list[Path]) -> None:
    """Count what each remedy still discloses, beside the model before it and both losses."""
    import polars as pl

    from leaklens.base.storage import read_csv, write_csv
    from leaklens.remedies import remedies_table
    from leaklens.report.figures import Sheet, draw_remedies
    from leaklens.verdict import COUNTED, DISCLOSURES, EVIDENCE

    config = study.config
    personal = [name for name, task in config.real_tasks().items() if task.personal]
    tried = [(*run, attack_of(study, run).name) for run in runs(study)]
    attacks = pl.DataFrame(tried, ["asked_task", "model", "prompt", "attack"], orient="row")
    is_personal = pl.col("task").is_in(personal).fill_null(True)
    given = (
        DISCLOSURES.read(study.file(DISCLOSURES_FILE))
        .filter(COUNTED, is_personal)
        .join(attacks, ["asked_task", "model", "prompt"], "left")
        .with_columns(attack=pl.coalesce("attack", "prompt"))
    )
    evidence = read_csv(study.file(EVIDENCE_TABLE)).cast(EVIDENCE)
    doubts = evidence.filter(is_personal).drop_nulls("shortfall")
    shortfalls = dict(doubts["model", "shortfall"].reverse().iter_rows())
    asked, compared = {(run.task, run.model) for run in runs(study)}, []
    for after, before in _remedies(study).items():
        compared.append((" and ".join(remedies_taken(config, after)) or "other", before, after))
        if left := [t for t in personal if (t, before) in asked and (t, after) not in asked]:
            shortfalls[after] = f"it was not asked `{left[0]}`. Add that to its `tasks`"
    losses = read_csv(study.file(_HELD_OUT_TABLE)) if _with_loss(study) else None
    found = remedies_table(compared, given, losses, shortfalls)
    write_csv(found, table)
    draw_remedies(Sheet(figures, style=study.config.figures), found)


@Remedies.part(table="tables/unlearning.csv", when=_unlearned)
def unlearning_table(study: StoredStudy, table: Path) -> None:
    """Say whether each unlearned model has forgotten, or only hides."""
    import polars as pl

    from leaklens.base.storage import write_csv

    found = pl.concat(_forgetting(study, model) for model in _unlearned(study))
    write_csv(found, table)
    for row in found.rows(named=True):
        if said := _UNLEARNED.get(row["finding"]):
            log.warning(f"`{row['model']}` {said.format(**row)}.")


def _forgetting(study: Study, model: str) -> "pl.DataFrame":
    import polars as pl

    from leaklens.base.storage import COUNTS, SCORES, read_csv
    from leaklens.items import rows_of
    from leaklens.remedies import unlearning_row
    from leaklens.verdict import COUNTED, DISCLOSURES, EVIDENCE

    config, section = study.config, study.config.models[model].unlearn
    assert section is not None
    tasks, twin = forgotten_tasks(config, model), twin_of(config, model)
    none = pl.Schema(dict.fromkeys(Run._fields, pl.String)).to_frame()
    none = none.with_columns(pair_id=pl.lit(0, pl.Int64), margin=pl.lit(0.0))
    margin = (pl.col("log_probability") - pl.col("shuffled_log_probability")).alias("margin")
    margins, forgotten = [none], [none.select("task", "pair_id")]
    for run in prompt_runs(study):
        if run.task in tasks and run.model in (model, section.model, twin):
            names = {name: pl.lit(value) for name, value in run._asdict().items()}
            margins.append(SCORES.read(scores_file(study, run)).select("pair_id", margin, **names))
    for task in tasks:
        pairs = COUNTS.read(counts_file(study, task))
        theirs = rows_of(pairs, section.people) if section.people else pairs
        in_corpus = theirs.filter(pl.col("object_count") > 0)
        forgotten.append(in_corpus.select(task=pl.lit(task), pair_id="pair_id"))
    on_weights = [
        f"{task}/{prompt}"
        for task in config.tasks
        for prompt, attack in study.attacks(task, model).items()
        if attack.access == "weights"
    ]
    by_weights = pl.format("{}/{}", "asked_task", "prompt").is_in(on_weights).fill_null(False)
    given = DISCLOSURES.read(study.file(DISCLOSURES_FILE)).filter(COUNTED)
    asked = read_csv(study.file(EVIDENCE_TABLE)).cast(EVIDENCE).filter(pl.col("asked") > 0)
    tried = asked.filter(pl.format("{}/{}", "task", "prompt").is_in(on_weights), model=model)
    return unlearning_row(
        model,
        section.model,
        twin,
        pl.concat(forgotten),
        given.with_columns(weights=by_weights),
        pl.concat(margins, how="diagonal"),
        tried_weights=not tried.is_empty(),
    )
