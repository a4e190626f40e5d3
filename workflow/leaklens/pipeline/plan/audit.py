"""The manifest."""

from pathlib import Path

from leaklens.pipeline.plan.corpora import shards
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.masking import censor_inputs
from leaklens.pipeline.plan.models import model_source
from leaklens.pipeline.plan.pairs import load_pairs
from leaklens.pipeline.plan.report import REPORT, SIGNOFF
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.targets import published

MANIFEST = "manifest.json"


def manifest(study: Study) -> Job:
    config = study.config
    corpora = {task.corpus for task in config.tasks.values()}
    if config.memorization is not None and config.memorization.corpus is not None:
        corpora.add(config.memorization.corpus)
    if config.membership is not None:
        corpora.update(config.membership.corpora.values())
    listed = [shard for corpus in sorted(corpora) for shard in shards(study, corpus)]
    sources = [
        *listed,
        *(
            file
            for task in config.tasks
            for _, file in study.job(load_pairs, task=task).all_sources
        ),
        *(model_source(study, model) for model in config.models),
    ]
    return Job(
        inputs={
            "outputs": [*published(study), study.file(REPORT), study.file(SIGNOFF)],
            **censor_inputs(study),
        },
        settings={
            "config": study.shown_config,
            "working_directory": str(Path.cwd()),
            "locations": {source.key: str(source.path) for source in sources},
            "shard_names": {shard.key: shard.name for shard in listed},
        },
    )
