"""What a job's process is told, in a JSON file that its command names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from leaklens.base.storage.access import Access
from leaklens.config.inference import Runtime
from leaklens.pipeline.plan.job import Source


def title_of(rule: str, wildcards: Mapping[str, str]) -> str:
    return " ".join([rule, *(value for name, value in wildcards.items() if name != "key")])


class Request(BaseModel):
    job: str
    """The name of the rule, of its plan function and of its module in jobs/."""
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
    fetches: bool = False
    correction: str | None = None
    """What last raised the version for this sort of job."""
    log: Path | None = None
    access: Access = Access()
    members: list["Request"] = []
    """In a bundle, the job of each shard."""

    @property
    def title(self) -> str:
        return title_of(self.job, self.wildcards)

    @property
    def output_files(self) -> list[Path]:
        return [
            Path(path)
            for given in self.outputs.values()
            for path in ([given] if isinstance(given, str) else given)
        ]
