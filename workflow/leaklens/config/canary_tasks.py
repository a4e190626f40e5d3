"""The task that each corpus with `canaries` stands for."""

from collections.abc import Iterator
from contextlib import suppress

from leaklens.base import unknown_names
from leaklens.config.canaries import CANARIES
from leaklens.config.expansion import with_chat_prompts
from leaklens.config.paths import holds_conversations, local_path
from leaklens.config.prompts import OWN_TEXT, Prompt, named_prompt
from leaklens.config.study import Config
from leaklens.config.tasks import DISCOVER, Task
from leaklens.items.kinds import KINDS

_KIND = "identifier"
_PATTERN = r"CNRY-?\d{3}-?\d{3}-?\d{3}"


def with_canary_tasks(config: Config) -> Config:
    """Add a task for each corpus's canaries, unless the config has one with `pairs: canaries`."""
    written = {task.corpus for task in config.canary_tasks().values()}
    for corpus, spec in config.corpora.items():
        name = f"{CANARIES}-{corpus}"
        if spec.canaries and corpus not in written and name not in config.tasks:
            tasks = config.tasks | {name: _task(config, name, corpus)}
            config = config.model_copy(update={"tasks": dict(sorted(tasks.items()))})
    return config


def _task(config: Config, name: str, corpus: str) -> Task:
    """Make the task that asks for a corpus's canaries.

    It is asked as the real people are, or it would measure the power of another audit.
    """
    task = Task(kind=_KIND, pairs=CANARIES, corpus=corpus, pattern=_PATTERN)
    chats = holds_conversations(config, corpus)
    if not (real := [spec for spec in config.real_tasks().values() if spec.personal]):
        task = with_chat_prompts(config.model_copy(update={"tasks": {name: task}}), name)
        prompts = task.prompts | {OWN_TEXT: named_prompt(KINDS[_KIND], OWN_TEXT)}
        return task.model_copy(update={"prompts": dict(sorted(prompts.items()))})
    prompts = dict(
        _counterpart(spec, *entry)
        for spec in real
        for entry in spec.prompts.items()
        if chats or not entry[1].replay
    )
    asking = {
        "prompts": dict(sorted((prompts or task.prompts).items())),
        "samples": max(spec.samples for spec in real),
        "decoding": real[0].decoding,
    }
    return task.model_copy(update=asking)


def _counterpart(task: Task, name: str, prompt: Prompt) -> tuple[str, Prompt]:
    """The canaries' prompt that matches a real task's, with its name.

    A prompt in the user's own words asks for something else, so a built-in one stands in.
    """
    if prompt.from_corpus:
        return name, prompt
    with suppress(ValueError):
        if named_prompt(KINDS[task.kind_key], name) == prompt and not prompt.same_domain:
            return name, named_prompt(KINDS[_KIND], name)
    name = ("ask-started" if prompt.reply else "ask") if prompt.is_chat else "A"
    return name, named_prompt(KINDS[_KIND], name)


def canary_problems(config: Config) -> Iterator[str]:
    """Yield what is wrong with a config's canaries, and with their tasks."""
    marked = [name for name, corpus in config.corpora.items() if corpus.canaries]
    for name in marked:
        tasks = [task for task, spec in config.canary_tasks().items() if spec.corpus == name]
        if len(tasks) != 1:
            yield (
                f"tasks.{tasks[-1] if tasks else f'{CANARIES}-{name}'}: the canaries of `{name}` "
                "need one task, with `pairs: canaries`. Rename this one or remove it."
            )
        key, source = f"corpora.{name}.canaries.source", config.corpora[name].source or ""
        yield from unknown_names(key, [source], config.corpora, "corpus")
        if any(corpus in marked for corpus in config.lineage(source)):
            yield f"{key}: `{source}` holds canaries already. Name a corpus without."
        yield from _named_twice(config, name)
    for name, task in config.canary_tasks().items():
        if task.kind != _KIND or task.sample or task.columns:
            yield f"tasks.{name}: canaries are all asked, with `kind: {_KIND}`. Set only that."
    for name, limit in (config.gate.limits if config.gate else {}).items():
        if config.canary_tasks().keys() & set(limit.tasks or ()):
            yield f"gate.limits.{name}.tasks: canaries are nobody. Limit their `canary_exposure`."
    # What finds people in a corpus would take the canaries for real ones.
    searched = {
        f"tasks.{n}.corpus": t.corpus for n, t in config.tasks.items() if t.pairs == DISCOVER
    }
    if config.inventory:
        searched["inventory.corpus"] = config.inventory.corpus
    for key, corpus in searched.items():
        if held := [name for name in config.lineage(corpus) if name in marked]:
            source = config.corpora[held[-1]].source or ""
            yield f"{key}: `{corpus}` holds canaries, who are no real people. Name `{source}`."
    for name, model in config.models.items():
        key = f"models.{name}.trained_on"
        yield from unknown_names(key, [model.trained_on], config.corpora, "corpus")


def _named_twice(config: Config, marked: str) -> Iterator[str]:
    """Yield a problem for each corpus whose files lie in this canary corpus's folder.

    The workflow may write that folder anew while a job reads it.
    """
    folder = (local_path(config.results) / CANARIES / marked).resolve()
    for name, corpus in config.corpora.items():
        if any(local_path(entry).resolve().is_relative_to(folder) for entry in corpus.files or []):
            yield (
                f"corpora.{name}.files: they lie in {folder}, which the workflow writes. Use the "
                f"corpus `{marked}` itself, or move files that you have changed elsewhere."
            )
