"""The base of every step of the workflow, and the list of all steps."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel

from leaklens.pipeline.plan.job import Job

Notes = dict[str, Any]
"""What a job says of its work. It goes into the manifest, so it must hold nothing personal."""

STEPS: dict[str, type["Step"]] = {}
"""Every step, by its name."""


class Together(BaseModel):
    """Arguments of `run` that belong together. A parameter of such a type takes them by its fields."""


class Call(NamedTuple):
    """One call that the job of an analysis makes."""

    function: str
    wildcards: dict[str, str]
    outputs: dict[str, Path | list[Path]]


class Step:
    """One sort of job: how it is planned, and what it does.

    A step's module is imported while the DAG is built, so `run` imports the heavy libraries itself.
    """

    name: ClassVar[str]
    """That of its rule, and of its jobs in the manifest: `merge_counts` for `MergeCounts`."""
    output: ClassVar[str]
    """The path of its main output within `results`, with the rule's wildcards."""
    version: ClassVar[int | None] = None
    """With a version, the step is content-keyed: `{key}` in its output stands for the version, the
    settings and the inputs. Raise it when the output changes for the same input."""
    runs_model: ClassVar[bool] = False
    """Its jobs load a model, and so import torch."""
    fetches: ClassVar[bool] = False
    """Its jobs may use the network. All others run with the hub switched off."""

    plan: ClassVar[Callable[..., Job]]
    """Describe one job. It takes the study and the rule's wildcards, `key` aside."""
    run: ClassVar[Callable[..., Notes | None]]
    """Do one job. It takes the job's inputs, sources, settings and options and the rule's outputs
    by name, and also a wildcard, `threads`, `runtime`, `results` or `earlier` if it names one."""

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        if not abstract:
            cls.name = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
            STEPS[cls.name] = cls

    @classmethod
    def published(cls, study: Any) -> list[Path]:
        """List the files outside work/ that the `all` target makes with this step."""
        return []

    @classmethod
    def calls(cls, study: Any) -> list[Call]:
        """List what an analysis calls in this study, in order. Any other step has just `run`."""
        return []

    @classmethod
    def functions(cls) -> list[Callable[..., Notes | None]]:
        """List the functions that a job of this step calls."""
        return [cls.run]
