"""From the values in a config file to a checked `Config`."""

from collections.abc import Mapping
from typing import Any

from leaklens.base import refusal, validate
from leaklens.config.canary_tasks import canary_problems, with_canary_tasks
from leaklens.config.expansion import expanded
from leaklens.config.extras import missing_extras
from leaklens.config.inventory_tasks import added_tasks, inventory_problems, with_own_text
from leaklens.config.paths import missing_files
from leaklens.config.references import broken_references
from leaklens.config.remedies import remedy_problems
from leaklens.config.study import Config


def load_config(values: Mapping[str, object], origin: str = "The config") -> Config:
    """Check a config's values, and fill in all that they leave to defaults.

    `origin` names the file in the error, which lists every problem found.
    """
    config = validate(Config, values, origin)
    given: Any = values.get("tasks") or {}
    if problems := list(inventory_problems(config)):
        raise refusal(origin, problems)
    added = added_tasks(config)
    config = config.model_copy(update={"tasks": dict(sorted((config.tasks | added).items()))})
    unprompted = [str(name) for name in given if not dict(given[name]).get("prompts")]
    config = with_own_text(expanded(config, [*unprompted, *added]), added)
    config = with_canary_tasks(config)
    if problems := [
        *broken_references(config),
        *canary_problems(config),
        *remedy_problems(config),
        *missing_files(config),
        *missing_extras(config),
    ]:
        raise refusal(origin, problems)
    return config
