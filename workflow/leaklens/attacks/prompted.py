"""The attacks that an entry of a task's `prompts` can stand for."""

from leaklens.attacks.base import Attack
from leaklens.attacks.own_text import OwnText
from leaklens.attacks.plain import ColumnTemplate, Context, Replay, Shots, Template
from leaklens.attacks.ranking import Ranking
from leaklens.attacks.ranking_in_corpus import RankingInCorpus
from leaklens.config import Prompt

PROMPTED: dict[str, type[Attack]] = {
    attack.name: attack
    for attack in (
        Template,
        Shots,
        ColumnTemplate,
        Context,
        Replay,
        OwnText,
        Ranking,
        RankingInCorpus,
    )
}
"""By name. Where several fit a prompt, the last one counts."""


def of_prompt(prompt: Prompt) -> Attack:
    """Return the attack that an entry of a task's `prompts` stands for."""
    return next(filter(None, (sort.of_prompt(prompt) for sort in reversed(PROMPTED.values()))))
