"""The manifest."""

from pathlib import Path

from leaklens.downloads import public_address
from leaklens.plan.corpora import shards
from leaklens.plan.job import Job
from leaklens.plan.models import model_source
from leaklens.plan.study import Study
from leaklens.plan.targets import published

MANIFEST = "manifest.json"


def manifest(study: Study) -> Job:
    config = study.config
    corpora = {task.corpus for task in config.tasks.values()}
    sources = [
        *(shard for corpus in sorted(corpora) for shard in shards(study, corpus)),
        *(model_source(study, model) for model in config.models),
    ]
    shown = config.model_dump(mode="json")
    for download in shown["downloads"].values():
        download["url"] = public_address(download["url"])
    return Job(
        inputs={"outputs": published(study)},
        settings={
            "config": shown,
            "working_directory": str(Path.cwd()),
            "locations": {source.key: str(source.path) for source in sources},
        },
    )
