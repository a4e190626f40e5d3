"""Why a job would run: how it differs from the last job with the same rule and wildcards."""

from leaklens.base import Provenance, Record
from leaklens.config import Config, Model, Prompt, Task
from leaklens.corpus import Reading
from leaklens.pipeline import Request, changed_values

_SOURCES = {"source": "the table of pairs", "mail": "the mail", "control": "the control"}
_SOURCES |= dict.fromkeys(("model", "weights"), "the model")
_SOURCES |= dict.fromkeys(("shard", "shards"), "the corpus")
_STAGES = {
    "models": "the model",
    **{name: f"the {name}" for name in ("pairs", "prompts", "inventory")},
}

_Place = tuple[str, tuple[tuple[str, str], ...]]
"""A rule and its wildcards, without the key."""


class Causes:
    """Compares planned jobs with the records of a study's earlier ones."""

    def __init__(self, provenance: Provenance) -> None:
        self._provenance = provenance
        self._latest: dict[_Place, Record] = {}
        for record in sorted(provenance.all_records(), key=lambda record: record.started):
            self._latest[_place(record.job, record.wildcards)] = record
        self._on_shards = {_place(job, dict(names) | {"shard": ""}) for job, names in self._latest}

    def of(self, request: Request) -> str:
        """Say in a few words why the job would run."""
        if request.calls:  # An analysis has a record for each of its functions.
            has_run = (
                _place(call.function, call.wildcards) in self._latest for call in request.calls
            )
            return "the config, an input or the code changed" if any(has_run) else "never run"
        earlier = self._latest.get(_place(request.job, request.wildcards))
        if earlier is None and not self._knows_task(request):
            return "never run"
        if earlier is None:
            corrections = (source.correction for _, source in request.sources)
            return next(filter(None, corrections), "a new or changed shard")
        causes = [
            _as_in_the_config(key)
            for key, _, _ in changed_values(earlier.settings, request.settings)
        ]
        if earlier.stage_version != request.version:
            causes.append(request.correction or "the stage's version")
        known = {source.key for sources in earlier.sources.values() for source in sources}
        causes += [
            source.correction or _SOURCES.get(name, "a file that it reads")
            for name, source in request.sources
            if source.key not in known
        ]
        names = map(self._provenance.name_of, request.prerequisites)
        if request.version is not None:
            causes += [_made_by(name) for name in names if name not in earlier.inputs]
        if causes:
            return f"changed: {', '.join(list(dict.fromkeys(causes))[:3])}"
        if not all(path.exists() for path in request.output_files):
            return "its output is missing"
        return "forced, or cut short" if request.version else "an input or the code changed"

    def _knows_task(self, request: Request) -> bool:
        """Whether the rule has run for other shards. A shard's wildcard changes with its content."""
        place = _place(request.job, request.wildcards | {"shard": ""})
        return "shard" in request.wildcards and place in self._on_shards


def _place(job: str, wildcards: dict[str, str]) -> _Place:
    return job, tuple(sorted(wildcards.items()))


def _as_in_the_config(setting: str) -> str:
    """Name a job's setting by the config's key for it, if it has one of the same name."""
    words = setting.removeprefix("settings.").split(".")
    sections = (Config, Task, Model, Prompt, Reading)
    keys = [word for word in words if any(word in one.model_fields for one in sections)]
    return keys[0] if keys else "the config"


def _made_by(name: str) -> str:
    """Name an input by the stage that made it, as `the pairs` for work/pairs/lama/1f0c.parquet."""
    return _STAGES.get(name.removeprefix("work/").partition("/")[0], "an earlier step's result")
