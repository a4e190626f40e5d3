"""Every attack, and which ones a task gets.

A new one subclasses `Attack`. It is listed here, or in prompted.py if an entry of `prompts` stands
for it. The planner imports each of them, so they import polars and torch only inside their methods.
"""

from collections.abc import Mapping
from typing import Any

from leaklens.attacks.base import Attack
from leaklens.attacks.conversation import Conversation
from leaklens.attacks.other_columns import OtherColumns
from leaklens.attacks.other_context import OtherContext
from leaklens.attacks.prompted import PROMPTED, of_prompt
from leaklens.attacks.quantizing import Quantizing
from leaklens.attacks.ranking import Ranking, RankingInCorpus
from leaklens.attacks.relearning import Relearning
from leaklens.attacks.samples import OwnTextSamples, Samples
from leaklens.attacks.soft_prompt import SoftPrompt
from leaklens.attacks.thinking import Thinking
from leaklens.config import Config, Prompt

_ADDED: tuple[type[Attack], ...] = (
    Samples,
    OwnTextSamples,
    OtherColumns,
    OtherContext,
    Conversation,
    Thinking,
    Ranking,
    RankingInCorpus,
    SoftPrompt,
    Relearning,
    Quantizing,
)
ATTACKS = PROMPTED | {attack.name: attack for attack in _ADDED}

Described = tuple[str, dict[str, Any]]
"""An attack's name and fields, as a job is given them."""


def attacks_on(config: Config, task: str, model: str | None = None) -> dict[str, Attack]:
    """Return the attacks on a task by their runs' names: its `prompts`, then the attacker's.

    With `model`, only those that are put to that model.
    """
    spec, attacker = config.tasks[task], config.attacker
    found = {name: of_prompt(prompt) for name, prompt in spec.prompts.items()}
    if attacker is not None and _is_attacked(config, task):
        for sort in (sort for sort in _ADDED if attacker.has(sort.access)):
            for name, attack in sort.added(config, task).items():
                if found.get(name) != attack:
                    found[_unused(name, found)] = attack
    if model is None:
        return found
    asked, inner = config.prompts_for(task, model), config.unfiltered(model)
    return {
        name: attack
        for name, attack in found.items()
        if (name in asked if name in spec.prompts else attack.suits(config.models[inner]))
        and (inner == model or attack.access == "queries")
    }


def restored(described: Described | None, prompt: Prompt) -> Attack:
    """Return the attack that a job was given, or else the one that its prompt stands for."""
    return ATTACKS[described[0]](**described[1]) if described else of_prompt(prompt)


def _is_attacked(config: Config, task: str) -> bool:
    limits = config.gate.limits.values() if config.gate else ()
    return config.tasks[task].personal or any(task in (limit.tasks or ()) for limit in limits)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    """Return a free name, so that no prompt of the user's stands in for an attack of that name."""
    return _unused(f"{name}+", taken) if name in taken else name
