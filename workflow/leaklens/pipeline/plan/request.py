"""What a job's process is told, in a JSON file that its command names."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from leaklens.base.storage import Access, replacing
from leaklens.config import Runtime
from leaklens.pipeline.plan.job import Source
from leaklens.pipeline.plan.step import Call, Step
from leaklens.pipeline.plan.study import Study

REQUESTS = Path(".snakemake/leaklens")
_IN_A_COMMAND = re.compile(rf"^[^#\n].* \w+ ({re.escape(str(REQUESTS))}/\w+\.json)", re.M)


class Request(BaseModel):
    """One job, as it was planned. A node runs it from this alone, and does not plan again."""

    job: str
    """The name of its step."""
    wildcards: dict[str, str]
    results: Path
    outputs: dict[str, Any]
    inputs: dict[str, Any]
    """Also the sources' paths."""
    prerequisites: list[Path]
    sources: list[tuple[str, Source]]
    settings: dict[str, Any]
    options: dict[str, Any]
    version: int | None
    runtime: Runtime
    personal: bool
    correction: str | None = None
    """Why a result that an earlier release stored for this job is not used."""
    access: Access = Access()
    earlier: list[tuple[Path, Path]] = []
    """Other versions of the job's table, each with what the job made of it."""
    asks_for: dict[str, Any] = {}
    """In a dry run, the resources of a job that would be submitted."""
    shares_with: str | None = None
    """In a dry run, the name of the jobs that would share a submission with it."""
    members: list["Request"] = []
    """In a bundle, the job of each shard."""
    calls: list[Call] = []
    """In an analysis, the functions to call."""

    @property
    def title(self) -> str:
        """The job's name in messages, such as `score facts small born`."""
        return title_of(self.job, self.wildcards)

    @property
    def output_files(self) -> list[Path]:
        """All the job's outputs in one list."""
        return [
            Path(path)
            for given in self.outputs.values()
            for path in (given if isinstance(given, list) else [given])
        ]

    def save(self) -> Path:
        """Write the request to a file named by its content, which a later plan leaves as it is."""
        text = self.model_dump_json(indent=None if self.members else 1).encode()
        path = REQUESTS / f"{hashlib.sha256(text).hexdigest()[:16]}.json"
        if not path.exists():
            with replacing(path, private=True, durable=False) as partial:
                partial.write_bytes(text)
        return path


def request_for(
    study: Study,
    step: type[Step],
    wildcards: dict[str, str],
    outputs: dict[str, Any],
    threads: int = 1,
    gpus: int = 0,
) -> Request:
    """Make the request for one job, with the threads and GPUs that it was granted."""
    job, members = study.job(step, **wildcards), []
    for member in study.members(wildcards):
        (name,) = outputs
        own = {name: str(study.output(step, **member))}
        members.append(request_for(study, step, member, own, threads, gpus))
    source_paths = {
        name: given.path if isinstance(given, Source) else [source.path for source in given]
        for name, given in job.sources.items()
    }
    causes = [*(source.correction for _, source in job.all_sources), job.correction]
    return Request(
        job=step.name,
        wildcards=wildcards,
        results=study.results,
        outputs=outputs,
        inputs={**job.inputs, **source_paths},
        prerequisites=job.prerequisites,
        sources=[] if members else job.all_sources,
        settings=dict(job.settings),
        options=dict(job.options),
        version=job.version,
        runtime=Runtime(
            device=job.needs.device, gpus=gpus, batch_size=job.needs.batch_size, threads=threads
        ),
        personal=job.personal or study.has_people,
        access=study.access,
        correction=next(filter(None, causes), None),
        earlier=study.earlier(step, **wildcards),
        members=members,
        calls=step.calls(study),
    )


def request_file(command: str) -> Path | None:
    """Find the file that a job's command names. Another workflow's command names none."""
    return Path(found[1]) if (found := _IN_A_COMMAND.search(command)) else None


def title_of(step: str, wildcards: Mapping[str, str]) -> str:
    """Name a job by its step and its wildcards, `key` aside."""
    values = (value for name, value in wildcards.items() if name != "key")
    return " ".join([step, *(value for value in values if value != step)])
