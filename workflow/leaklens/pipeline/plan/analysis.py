"""Steps that take less time than a job takes to start, and so share one job."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from leaklens.pipeline.plan.job import Job, Source, listed
from leaklens.pipeline.plan.step import Call, Notes, Step
from leaklens.pipeline.plan.study import Study

Names = str | Sequence[str]
"""One path within `results`, or several."""
Function = TypeVar("Function", bound=Callable[..., Notes | None])

OPTIONAL_SECTIONS = (
    *("attacker", "gate", "held_out", "look_up_answers", "membership", "memorization", "risk"),
    "untargeted",
)
"""The parts of the config that only some analyses depend on."""
_HOW_JOBS_RUN = ("container", "device", "engine", "site")
_HOW_A_MODEL_RUNS = {"gpus", "mem_mb", "minutes", "threads", "batch_size", "billion_parameters"}


@dataclass(frozen=True)
class Part:
    """One cheap step of an analysis: its function, what it writes, and when it applies."""

    function: Callable[..., Notes | None]
    outputs: Mapping[str, Names | Callable[[Study], Names]]
    when: Callable[[Study], object] | None
    for_each: Mapping[str, Callable[[Study], Iterable[str]]]


class Analysis(Step, abstract=True):
    """A job that calls several cheap functions in turn, each of which writes tables or figures.

    `plan` lists the files that they may read. Each function is added by the decorator `part`, and
    its outputs have a record of their own.
    """

    parts: ClassVar[list[Part]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.parts = []

    @classmethod
    def part(
        cls,
        *,
        when: Callable[[Study], object] | None = None,
        for_each: Mapping[str, Callable[[Study], Iterable[str]]] | None = None,
        **outputs: Names | Callable[[Study], Names],
    ) -> Callable[[Function], Function]:
        """Add a function that takes a `StoredStudy` and the paths of its `outputs` by name.

        It is called only in a study for which `when` gives something true. `for_each` names a
        wildcard of the outputs and lists its values, and the function is called with each.
        """

        def add(function: Function) -> Function:
            cls.parts.append(Part(function, outputs, when, for_each or {}))
            return function

        return add

    @classmethod
    def calls(cls, study: Study) -> list[Call]:
        return [
            Call(part.function.__name__, wildcards, paths_of(study, part, wildcards))
            for part in cls.parts
            if part.when is None or part.when(study)
            for wildcards in _wildcards(study, part)
        ]

    @classmethod
    def outputs(cls, study: Study) -> list[Path]:
        """List all the files that the job writes in this study."""
        named = (given for call in cls.calls(study) for given in call.outputs.values())
        return [path for given in named for path in listed(given)]

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        work = study.results / "work"
        return [path for path in cls.outputs(study) if not path.is_relative_to(work)]

    @classmethod
    def functions(cls) -> list[Callable[..., Notes | None]]:
        return [part.function for part in cls.parts]


def with_config(
    study: Study,
    job: Job,
    shards: Mapping[str, Sequence[Source]] | None = None,
    *,
    sections: Collection[str] | None = None,
) -> Job:
    """Complete the job of an analysis with the config, and with the shards of some corpora.

    A job that names its `sections` gets no other of the `OPTIONAL_SECTIONS`, nor the settings for
    how jobs run, so a change to those does not run it again. The config is no setting of the job,
    since the manifest shows those.
    """
    unread: dict[str, Any] = {}
    if sections is not None:
        unread = {
            name: True for name in (*OPTIONAL_SECTIONS, *_HOW_JOBS_RUN) if name not in sections
        }
        unread["models"] = {"__all__": _HOW_A_MODEL_RUNS}
    given = {
        "config": study.config.model_dump(mode="json", exclude=unread),
        "shards": {
            corpus: {shard.name: shard.key for shard in own}
            for corpus, own in (shards or {}).items()
        },
    }
    return replace(job, options=given, unkeyed_inputs=given, personal=True)


def figure(*stems: str) -> list[str]:
    """Name the three files of each figure: two pictures, and the table of its points."""
    return [stem + suffix for stem in stems for suffix in (".png", ".pdf", ".csv")]


def _wildcards(study: Study, part: Part) -> list[dict[str, str]]:
    if not part.for_each:
        return [{}]
    ((name, values),) = part.for_each.items()
    return [{name: value} for value in values(study)]


def paths_of(study: Study, part: Part, wildcards: dict[str, str]) -> dict[str, Path | list[Path]]:
    """Give the files that one call of a part writes, by its arguments."""
    paths: dict[str, Path | list[Path]] = {}
    for argument, given in part.outputs.items():
        names = given(study) if callable(given) else given
        if isinstance(names, str):
            paths[argument] = study.file(names, **wildcards)
        else:
            paths[argument] = [study.file(name, **wildcards) for name in names]
    return paths
