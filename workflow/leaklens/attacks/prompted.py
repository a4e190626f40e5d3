"""The attacks that an entry of a task's `prompts` can stand for."""

from leaklens.attacks.base import Attack
from leaklens.attacks.own_text import OwnText
from leaklens.attacks.plain import ColumnTemplate, Context, Replay, Shots, Template
from leaklens.attacks.ranking import Ranking, RankingInCorpus
from leaklens.config import Prompt

_SORTS = (Template, Shots, ColumnTemplate, Context, Replay, OwnText, Ranking, RankingInCorpus)
PROMPTED: dict[str, type[Attack]] = {sort.name: sort for sort in _SORTS}


def of_prompt(prompt: Prompt) -> Attack:
    """Return the attack that an entry of a task's `prompts` stands for."""
    if prompt.ranked:
        return RankingInCorpus(form=prompt) if prompt.context else Ranking(form=prompt)
    if prompt.own_text:
        return OwnText(form=prompt)
    if prompt.replay:
        return Replay(form=prompt)
    if prompt.context:
        return Context(form=prompt)
    if prompt.columns:
        return ColumnTemplate(form=prompt)
    return Shots(form=prompt) if prompt.shots else Template(form=prompt)
