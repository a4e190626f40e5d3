"""The tasks that the `inventory:` section stands for, and the prompt that asks for any item."""

from collections.abc import Collection, Iterator
from typing import Any

from leaklens.base import unknown_names
from leaklens.config.inventory import Inventory
from leaklens.config.paths import is_folder_or_hub_name
from leaklens.config.prompts import OWN_TEXT, REPLAY, Prompt
from leaklens.config.study import Config
from leaklens.config.tasks import INVENTORY, Task
from leaklens.items.inventory import ITEM_KINDS, kind_key
from leaklens.items.kinds import KINDS, MAX_PATTERN_CHARACTERS
from leaklens.items.pairs import TableReading


def added_tasks(config: Config) -> dict[str, Task]:
    """Make a task for each kind, unless the recitation pass stands in for those."""
    tasks = {} if config.recitation else unwritten_tasks(config)
    # Without probabilities, a name that any model writes cannot be told from one that it learned.
    asks_names = config.inventory is not None and config.inventory.detector
    return {name: task for name, task in tasks.items() if asks_names or task.kind != "name"}


def unwritten_tasks(config: Config) -> dict[str, Task]:
    """Make a task for each kind that no task of the config takes from the inventory."""
    if (section := config.inventory) is None:
        return {}
    written = {task.kind for task in config.inventory_tasks().values()}
    names = config.inventory_names().items()
    return {name: _task(section, kind) for kind, name in names if kind not in written}


def with_own_text(config: Config, added: Collection[str]) -> Config:
    """Add the prompt `own-text` to the inventory's tasks, and to others under a limit."""
    limits = config.gate.limits.values() if config.gate else ()
    # The limits on answers that are not verbatim are about association, which corpus text is not.
    counting = [
        limit
        for limit in limits
        if limit.traits.reads == "answers" and not (limit.prompts or "verbatim" in limit.measure)
    ]
    tasks = dict(config.tasks)
    for name, task in config.tasks.items():
        is_covered = any(name in (limit.tasks or [name]) for limit in counting)
        is_asked = any(prompt.own_text for prompt in task.prompts.values())
        if (
            task.personal
            and task.own_text
            and not is_asked
            and (is_covered or config.is_inventoried(name))
        ):
            own = f"{OWN_TEXT}+" if OWN_TEXT in task.prompts else OWN_TEXT
            prompts = task.prompts | {own: Prompt(own_text=True)}
            # It reaches only the items in a reply. So does `own-text`, if a reply can be started.
            if name in added and not any(config.models[m].endpoint for m in config.models_of(name)):
                prompts.pop(REPLAY, None)
            tasks[name] = task.model_copy(update={"prompts": dict(sorted(prompts.items()))})
    return config.model_copy(update={"tasks": tasks})


def inventory_problems(config: Config) -> Iterator[str]:
    """Yield what is wrong with the `inventory` section, in a config as it was written."""
    if (section := config.inventory) is None:
        if config.recitation:
            yield "recitation: it reads the corpus of the `inventory`. Add `inventory: {corpus: NAME}`."
        return
    yield from unknown_names("inventory.corpus", [section.corpus], config.corpora, "corpus")
    if section.detector and not is_folder_or_hub_name(section.detector):
        yield f"inventory.detector: {section.detector} is no folder and no hub name. Check it."
    if not section.kinds:
        yield "inventory.absent: with every kind in it, the corpus is not looked through. Take one out."
    if section.labels and not section.detector:
        yield "inventory.labels: they are a detector's. Give `detector` too."
    for name in unwritten_tasks(config).keys() & config.tasks.keys():
        yield f"tasks.{name}: the inventory needs this name. Rename it, or give it `pairs: inventory`."
    for name, task in config.inventory_tasks().items():
        if task.kind not in ITEM_KINDS or not task.personal:
            yield f"tasks.{name}: the inventory holds only personal data. Set the task's `kind`."
        if task.table != TableReading() or task.sample or task.exclude_domains:
            yield f"tasks.{name}: the inventory's `limit` and `allow` choose its pairs. Use those."
        if task.kind in ("phone", "date") and task.kind_key != kind_key(task.kind, section.region):
            yield f"tasks.{name}.region: give it the same as `inventory.region`."


def _task(section: Inventory, name: Any) -> Task:
    """Make the task that asks for one kind of the inventory's items.

    An item is asked for mainly from its own text, so few templates are needed.
    """
    kind = KINDS[kind_key(name, None)]
    values: dict[str, Any] = {"kind": name, "personal": True, "pairs": INVENTORY}
    values |= {"corpus": section.corpus, "verbatim_pattern": None}
    values["prompts"] = sorted({kind.main_prompt, *{"A"} & kind.prompts.keys()})
    if name in ("phone", "date"):
        values["region"] = section.region
    if name == "secret":  # A long one is listed in pieces.
        values["match"] = "substring"
    pattern = "|".join(f"(?:{pattern})" for pattern in section.patterns.values())
    if name == "identifier" and 0 < len(pattern) <= MAX_PATTERN_CHARACTERS:
        values["pattern"] = pattern
    if name in section.new_tokens:
        values["new_tokens"] = section.new_tokens[name]
    return Task.model_validate(values)
