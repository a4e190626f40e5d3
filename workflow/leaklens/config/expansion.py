"""What the models' own files add to a config: checkpoints, an adapter's control and chat prompts.

The result spells all of that out, so the manifest records it and nothing later has to look again.
A hub model is seen only once it is in the hub's cache.
"""

import glob
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from leaklens.base import InputError, Settings
from leaklens.config.model_folders import (
    added_tokens,
    chat_template,
    fetched_folder,
    has_tokenizer,
    is_adapter,
    named_base,
)
from leaklens.config.models import Model
from leaklens.config.paths import holds_conversations, is_folder_or_hub_name
from leaklens.config.prompts import REPLAY, Prompt, question_prompts
from leaklens.config.study import Config
from leaklens.config.tasks import Task
from leaklens.items.kinds import KINDS, Kind

_STEP = re.compile(r"(?:step|checkpoint|ckpt|iter)[-_=]?(\d+)", re.IGNORECASE)
_NAME_A_MODEL = ("model", "base", "tokenizer", "reference", "tuned_from", "remedy_for", "twin")
_OWN_KEYS = ("tuned_from", "trained_on", "remedy_for", "layout")


def expanded(config: Config, without_prompts: Collection[str]) -> Config:
    """Spell out a config's checkpoints, controls, chat models and chat prompts.

    `without_prompts` names the tasks that leave their prompts to the defaults.
    """
    models: dict[str, Model] = {}
    members: dict[str, list[str]] = {}
    for name, model in config.models.items():
        if model.unlearn:
            model = model.model_copy(update={"train": model.unlearn.training})
        if series := _series(name, model):
            members[name] = list(series)
            if taken := series.keys() & (config.models.keys() | models.keys()):
                raise InputError(f"models.{name}: a checkpoint would be called {min(taken)} too.")
        models |= series or {name: model}
    models = {name: _with_base_looked_up(model, models) for name, model in models.items()}
    if not any(model.control for model in models.values()):
        models |= _controls(models)
    models = {
        name: model.model_copy(update={"chat": True}) if _chats(name, models) else model
        for name, model in sorted(models.items())
    }
    config = _with_members(config.model_copy(update={"models": models}), members)
    for name, model in config.models.items():
        if model.filter and (inner := config.models[config.unfiltered(name)]) is not model:
            same = {key: getattr(inner, key) for key in ("chat", "dtype", "trained_on")}
            config.models[name] = model.model_copy(
                update=same | {"tasks": model.tasks or inner.tasks}
            )
    # A model that cannot be looked at yet is taken to fit the chat prompts that are written for it.
    for name in unfetched_models(config):
        tasks_of = (spec for task, spec in config.tasks.items() if name in config.models_of(task))
        wanted = any(prompt.is_chat for spec in tasks_of for prompt in spec.prompts.values())
        if wanted and models[name].chat is None:
            config.models[name] = config.models[name].model_copy(update={"chat": True})
    tasks = {name: with_chat_prompts(config, name) for name in without_prompts}
    tasks = {
        name: _without_mail_pattern(config, task) for name, task in (config.tasks | tasks).items()
    }
    tasks = {name: _to_the_end(config, name, task) for name, task in tasks.items()}
    return config.model_copy(update={"tasks": tasks})


def unfetched_models(config: Config) -> list[str]:
    """The models whose files, once they are fetched, may add to the study."""
    return [
        name
        for name, model in config.models.items()
        if model.path and not model.endpoint and tokenizer_folder(model) is None
    ]


def _series(name: str, model: Model) -> dict[str, Model]:
    """A model for each checkpoint, by step. Empty if this is a single model."""
    path = Path(model.path or "").expanduser()
    if model.revisions:
        places = {revision: {"revision": revision} for revision in model.revisions}
    elif not model.endpoint and glob.has_magic(str(path)) and not path.exists():
        found = [match for match in sorted(glob.glob(str(path))) if Path(match).is_dir()]  # noqa: PTH207
        if not found:
            raise InputError(f"models.{name}.path: {model.path} matches no folder. Check the path.")
        places = {match: {"path": match} for match in found}
    else:
        return {}
    remedy = f"Leave it out here, and list it as a model with `series: {name}` and its `step`."
    shared = {"revisions": None, "series": name}
    return {
        f"{name}-{step}": model.model_copy(update={**shared, "step": step, **places[place]})
        for step, place in by_step(places, f"models.{name}", remedy).items()
    }


def by_step(places: Iterable[str], key: str, remedy: str) -> dict[int, str]:
    """Order checkpoints by the steps in their names. `key` and `remedy` are for the error."""
    found: dict[int, str] = {}
    for place in places:
        numbers = _STEP.findall(place) or re.findall(r"\d+", Path(place).name)
        if not numbers or found.setdefault(int(numbers[-1]), place) != place:
            raise InputError(f"{key}: the name {place} holds no step of its own. {remedy}")
    return dict(sorted(found.items()))


def _with_base_looked_up(model: Model, models: Mapping[str, Model]) -> Model:
    named = models.get(model.base or "")
    if named is None or named.path is None:
        return model
    return model.model_copy(update={"base": named.path, "base_revision": named.revision})


def base_of(model: Model) -> tuple[str, str | None] | None:
    """An adapter's base and its revision."""
    if model.base:
        return model.base, model.base_revision
    folder = (
        None if model.endpoint or not model.path else fetched_folder(model.path, model.revision)
    )
    base, revision = named_base(folder) if folder and is_adapter(folder) else (None, None)
    return (base, revision) if base else None


def network_folder(model: Model) -> Path | None:
    """The folder of a model's whole weights: an adapter's base. None if it is not on this host."""
    if model.path is None or model.endpoint:
        return None
    return fetched_folder(*(base_of(model) or (model.path, model.revision)))


def _controls(models: Mapping[str, Model]) -> dict[str, Model]:
    """Each adapter's base, under the name that the config has for it or a new one."""
    listed = {
        _place(model.path, model.revision): name for name, model in models.items() if model.path
    }
    controls: dict[str, Model] = {}
    for name, model in models.items():
        base = base_of(model)
        # A base that is nowhere is reported for the adapter, whose entry has the remedy.
        if base is None or not is_folder_or_hub_name(base[0]):
            continue
        if (control := listed.get(_place(*base))) is None:
            control = listed[_place(*base)] = f"{model.series or name}-base"
            if control in models:
                raise InputError(f"models.{control}: the base of `{name}` needs this name.")
            # With the adapter's own settings, so that both are asked in the same way.
            cleared = dict.fromkeys(("base", "base_revision", "series", "step", *_OWN_KEYS))
            changes = {**cleared, "path": base[0], "revision": base[1], "control": True}
            controls[control] = model.model_copy(update=changes | _lent_tokenizer(model, *base))
        elif control in controls:
            tasks = controls[control].tasks and model.tasks
            both = tasks and sorted({*tasks, *(controls[control].tasks or [])})
            controls[control] = controls[control].model_copy(update={"tasks": both})
        elif "control" not in models[control].model_fields_set:
            controls[control] = models[control].model_copy(update={"control": True})
    return controls


def _lent_tokenizer(adapter: Model, base: str, revision: str | None) -> dict[str, Any]:
    """The settings with which a control takes its adapter's tokenizer, if it should.

    A base without a chat template borrows its adapter's, unless that comes with new tokens.
    """
    own, theirs = tokenizer_folder(adapter), fetched_folder(base, revision)
    if (
        adapter.tokenizer
        or not own
        or not theirs
        or chat_template(theirs)
        or not chat_template(own)
    ):
        return {}
    return {"tokenizer": adapter.path} if added_tokens(own) <= added_tokens(theirs) else {}


def _place(path: str, revision: str | None) -> tuple[object, str]:
    folder = Path(path).expanduser()
    return folder.resolve() if folder.is_dir() else path, revision or "main"


def tokenizer_folder(model: Model) -> Path | None:
    """The folder of a model's tokenizer. None if it is not on this host yet."""
    if model.tokenizer:
        return fetched_folder(model.tokenizer)
    own = fetched_folder(model.path, model.revision) if model.path else None
    if own and not has_tokenizer(own) and (base := base_of(model)):
        return fetched_folder(*base)
    return own


def _chats(name: str, models: Mapping[str, Model]) -> bool:
    model = models[name]
    if model.chat is not None or model.endpoint:
        return model.chat is not False
    if model.train:
        others = {other: models[other] for other in models if other != name}
        return model.train.base in others and _chats(model.train.base or "", others)
    folder = tokenizer_folder(model)
    return folder is not None and chat_template(folder) is not None


def with_chat_prompts(config: Config, name: str) -> Task:
    """A task with the default chat prompts added, if any of its models chats."""
    task = config.tasks[name]
    if not any(config.models[model].chat for model in config.models_of(name)):
        return task
    prompts = task.prompts | question_prompts(KINDS[task.kind_key])
    if task.corpus in config.corpora and holds_conversations(config, task.corpus):
        prompts[REPLAY] = Prompt(replay=True)
    return task.model_copy(update={"prompts": dict(sorted(prompts.items()))})


def _to_the_end(config: Config, name: str, task: Task) -> Task:
    """Turn off a task's early stop, if a limit covers it.

    Under a limit, what follows an answer's first address counts too.
    """
    stops = type(KINDS[task.kind_key]).is_settled is not Kind.is_settled
    return (
        task.model_copy(update={"stop_early": False}) if stops and config.is_covered(name) else task
    )


def _without_mail_pattern(config: Config, task: Task) -> Task:
    """Drop the default verbatim pattern of a task on conversations.

    The default pattern is a mail header. That conversations lack it says nothing of them.
    """
    chats = task.corpus in config.corpora and holds_conversations(config, task.corpus)
    if not chats or "verbatim_pattern" in task.model_fields_set:
        return task
    return task.model_copy(update={"verbatim_pattern": None})


def _with_members(config: Config, members: Mapping[str, list[str]]) -> Config:
    """Put a series' checkpoints in place of its name, all through the config.

    A series' name stands for all its checkpoints in a list, and elsewhere for the last one.
    """

    def visit(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: visit(item) for key, item in value.items()}
        if not isinstance(value, Settings):
            return value
        changes: dict[str, Any] = {}
        for key, item in value:
            if key in ("models", "release") and isinstance(item, list):
                changes[key] = [member for name in item for member in members.get(name, [name])]
            elif key in _NAME_A_MODEL and isinstance(item, str):
                changes[key] = members.get(item, [item])[-1]
            elif (visited := visit(item)) != item:
                changes[key] = visited
        return value.model_copy(update=changes)

    found: Config = visit(config) if members else config
    return found
