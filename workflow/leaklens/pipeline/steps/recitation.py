"""The recitation pass: each model's layout, its pass over every shard, and the attacks after it."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base import InputError, content_key
from leaklens.config import (
    LAYOUT_NAMES,
    Model,
    PassSettings,
    Runtime,
    base_of,
    local_path,
    network_folder,
)
from leaklens.config import Recitation as Section
from leaklens.corpus import Reading, Shard
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_with_key, shards, text_bytes
from leaklens.pipeline.steps.inventory import inventory_file
from leaklens.pipeline.steps.models import (
    card_file,
    chat_key,
    model_needs,
    model_source,
    parameter_count,
    training_needs,
    weight_mb,
)
from leaklens.pipeline.steps.subject import OWN_LAYOUT, Examinee, Subject, shares_its_base

if TYPE_CHECKING:
    from leaklens.verdict import PassFiles

BYTES_PER_TOKEN = 4
_READINGS_FILE, _READINGS_VERSION = "work/recitation/{model}/readings/{key}.sqlite", 1
_SAMPLED_SHARDS = 4
_BYTES_IN_A_JOB = 32 * 10**6


class FindLayout(Step):
    """Draw a sample of the records, and find by its loss how they were written out for training."""

    output = "work/recitation/{model}/layout-{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        spec, corpus = study.config.models[model], _corpus(study)
        first = sorted(shards(study, corpus), key=lambda shard: shard.key)[:_SAMPLED_SHARDS]
        template = _template(study, model)
        return Job(
            inputs={"card": card_file(study, model)},
            sources={
                "weights": model_source(study, model),
                "shards": [replace(shard, bundle=None) for shard in first],
            },
            settings={
                "reading": study.reading(corpus),
                "settings": PassSettings(
                    dtype=spec.dtype, seed=study.config.seed, chat=_chats(spec)
                ),
                "layout": OWN_LAYOUT if template else spec.layout,
                "template": template,
            },
            options={"server": spec.server, **_readings(study, model, "layout")},
            unkeyed_inputs=chat_key(study, model),
            needs=model_needs(study, model),
            personal=True,
        )

    @staticmethod
    def run(
        examinee: Examinee,
        shards: list[Path],
        reading: Reading,
        layout: str | None,
        runtime: Runtime,
        sample: Path,
    ) -> Notes:
        from leaklens.attacks import SAMPLE, as_frame, choose_layouts, sample_of

        records = sample_of([Shard(shard, reading) for shard in shards], examinee.settings.seed)
        with examinee.stored_readings() as readings:
            reader, layouts, loaded = examinee.open(runtime, readings)
            names, losses = choose_layouts(reader, layouts, records, layout)
        notes = {"layouts": names, "has_probabilities": reader.has_probabilities}
        SAMPLE.write(as_frame(records), sample, private=True, notes=notes)
        return {**notes, "losses": losses, **loaded, "queries": readings.counts}


class Recite(Step):
    """Give one model, and its control, every record of one part of a shard.

    The non-members of a membership test are only scored.
    """

    output = "work/recitation/{model}/{corpus}/{place}/{shard}-{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str, corpus: str, place: str, shard: str) -> Job:
        file, job = shard_with_key(study, corpus, shard), _of_subject(study, model)
        share, parts = _share(study), _parts(study, file)
        return replace(
            job,
            sources={**job.sources, "shard": file},
            settings={
                **job.settings,
                "reading": study.reading(corpus),
                "share": share,
                "part": (int(place), parts),
                "scores": model in study.config.members_by_the_pass(),
                "examines": corpus == _corpus(study),
            },
            options={**job.options, **_readings(study, model, corpus, file.name, place)},
        )

    @staticmethod
    def run(
        subject: Subject,
        shard: Path,
        reading: Reading,
        share: float,
        part: tuple[int, int],
        scores: bool,
        examines: bool,
        runtime: Runtime,
        findings: Path,
    ) -> Notes:
        from leaklens.attacks import FINDINGS, Reciting
        from leaklens.base.storage import Checkpoint
        from leaklens.studies.membership import record_scores

        with subject.stored_readings() as readings:
            setup, loaded = subject.load(runtime, readings, standardizes=scores)
            reciting = Reciting(setup, record_scores if scores else None, examines=examines)
            found, notes = reciting.over(Shard(shard, reading), share, part, Checkpoint(findings))
        FINDINGS.write(found, findings, private=True, notes=notes | {"share": share})
        return notes | loaded | {"queries": readings.counts}


class AttackRiskiest(Step):
    """Make every attack on the records that the pass chose, with one loaded model."""

    output = "work/recitation/{model}/attacked-{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        job, attacker = _of_subject(study, model), study.config.attacker
        parts = recited_parts(study, model, _corpus(study))
        settings = _settings(study, model).model_copy(update={"attacker": attacker})
        trains = attacker is not None and attacker.has("weights")
        return replace(
            job,
            inputs={**job.inputs, "by_the_pass": [file for _, file in parts]},
            settings={**job.settings, "settings": settings},
            options={
                **job.options,
                **_readings(study, model, "attacks"),
                "shard_keys": [key for key, _ in parts],
            },
            needs=training_needs(study, model, job.needs) if trains else job.needs,
        )

    @staticmethod
    def run(
        subject: Subject,
        by_the_pass: list[Path],
        shard_keys: list[str],
        runtime: Runtime,
        findings: Path,
    ) -> Notes:
        import polars as pl

        from leaklens.attacks import FINDINGS, attack_riskiest
        from leaklens.base.storage import Checkpoint

        candidates = (
            FINDINGS.read(file, list(FINDINGS.columns))
            .filter(sort="candidate")
            .with_columns(shard=pl.lit(key))
            for key, file in zip(shard_keys, by_the_pass, strict=True)
        )
        with subject.stored_readings() as readings:
            setup, loaded = subject.load(runtime, readings)
            found, notes = attack_riskiest(setup, candidates, runtime, Checkpoint(findings))
        FINDINGS.write(
            found, findings, private=True, notes=notes | {"has_control": loaded["has_control"]}
        )
        return notes | loaded | {"queries": readings.counts}


def recited_parts(study: Study, model: str, corpus: str) -> list[tuple[str, Path]]:
    """List the tables of a model's pass over a corpus, each with its shard's key."""
    if isinstance(study, StoredStudy):
        return sorted(
            (key, file)
            for key in set(study.shard_keys(corpus).values())
            for file in study.files_like(Recite.output, model=model, corpus=corpus, shard=key)
        )
    by_key = {shard.key: shard for shard in shards(study, corpus)}
    return [
        (key, study.output(Recite, model=model, corpus=corpus, place=str(place), shard=key))
        for key in sorted(by_key)
        for place in range(_parts(study, by_key[key]))
    ]


def pass_inputs(study: Study) -> list[Path]:
    """List all that the judge reads of the passes."""
    return [
        file
        for model in study.config.recited_models()
        for file in (
            study.output(FindLayout, model=model),
            *(file for _, file in recited_parts(study, model, _corpus(study))),
            study.output(AttackRiskiest, model=model),
        )
    ]


def pass_files(study: StoredStudy, model: str) -> "PassFiles":
    """Gather what one model's jobs stored."""
    from leaklens.verdict import PassFiles

    names = {key: name for name, key in reversed(list(study.shard_keys(_corpus(study)).items()))}
    return PassFiles(
        study.output(FindLayout, model=model),
        recited_parts(study, model, _corpus(study)),
        study.output(AttackRiskiest, model=model),
        names,
    )


def recited_shards(study: Study) -> dict[str, list[Source]]:
    """Give the shards that the passes read, by their corpus."""
    return {_corpus(study): shards(study, _corpus(study))} if study.config.recited_models() else {}


def _of_subject(study: Study, model: str) -> Job:
    """The part of a job that `Subject` takes."""
    control, sources = study.config.control_of(model), {"weights": model_source(study, model)}
    if control:
        sources["control"] = model_source(study, control)
    return Job(
        inputs={
            "card": card_file(study, model),
            "control_card": card_file(study, control) if control else None,
            "sample": study.output(FindLayout, model=model),
            "inventory": inventory_file(study),
        },
        sources=sources,
        settings={"settings": _settings(study, model), "template": _template(study, model)},
        options={"server": study.config.models[model].server},
        needs=_with_control(study, model, control) if control else model_needs(study, model),
        personal=True,
    )


def _readings(study: Study, model: str, *job: str) -> dict[str, object]:
    """Name the file in which a job keeps its readings, whatever the corpus holds.

    Raise `_READINGS_VERSION` when a model gives something else for the same tokens.
    """
    config = study.config
    loaded = [
        (card_file(study, name).name, config.models[name].dtype)
        for name in filter(None, (model, config.control_of(model)))
    ]
    key = content_key(_READINGS_VERSION, loaded, chat_key(study, model), job)
    return {
        "readings": study.file(_READINGS_FILE, model=model, key=key),
        "is_forced": study.is_forced(),
    }


def _with_control(study: Study, model: str, control: str) -> Needs:
    spec, other = study.config.models[model], study.config.models[control]
    if spec.endpoint:
        return model_needs(study, control)
    folders = {network_folder(one) for one in (spec, other)}
    is_base = base_of(spec) is not None and len(folders) == 1 and spec.dtype == other.dtype
    is_shared = is_base and shares_its_base(parameter_count(study, model), spec.dtype)
    return model_needs(study, model, 0 if is_shared else weight_mb(study, control))


def _settings(study: Study, model: str) -> PassSettings:
    config, spec = study.config, study.config.models[model]
    return PassSettings(
        dtype=spec.dtype,
        control_dtype=config.models[config.control_of(model) or model].dtype,
        seed=config.seed,
        attacked=_section(study).attacked,
        # The pass itself samples from a server, whose probabilities it may lack.
        attacker=config.attacker if spec.endpoint else None,
        chat=_chats(spec),
    )


def _chats(spec: Model) -> bool:
    return bool(spec.endpoint and spec.chat)


def _template(study: Study, model: str) -> str | None:
    layout = study.config.models[model].layout
    if layout is None or layout in LAYOUT_NAMES:
        return None
    return local_path(layout).read_text(encoding="utf-8")


@cache
def _share(study: Study) -> float:
    """The share of the records that fits the budget, by the size of the files."""
    if (budget := _section(study).budget) is None:
        return 1.0
    tokens = text_bytes(shards(study, _corpus(study))) / BYTES_PER_TOKEN
    return min(float(f"{budget / max(tokens, 1):.2g}"), 1.0)


def _parts(study: Study, shard: Source) -> int:
    if shard.bundle:
        return 1
    return (
        _section(study).jobs
        or math.ceil(_share(study) * text_bytes([shard]) / _BYTES_IN_A_JOB)
        or 1
    )


def _corpus(study: Study) -> str:
    _section(study)
    assert study.config.inventory is not None
    return study.config.inventory.corpus


def _section(study: Study) -> Section:
    if study.config.recitation is None:
        raise InputError("The config has no `recitation` section. See docs/recitation.md.")
    return study.config.recitation
