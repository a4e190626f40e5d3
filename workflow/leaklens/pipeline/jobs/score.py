import logging
from pathlib import Path

from leaklens.base.storage.schemas import GENERATIONS, PAIRS, PROMPTS, SCORES
from leaklens.base.text import Match, Spellings
from leaklens.config.inference import OLD_SAMPLES
from leaklens.items.kinds import KINDS
from leaklens.remedies.filtering.effect import behind_filter
from leaklens.verdict.scoring import score

log = logging.getLogger(__name__)


def run(
    pairs: Path,
    generations: Path,
    kind: str,
    match: Match,
    case_sensitive: bool,
    seed: int,
    private: bool,
    scores: Path,
    spellings: Spellings | None = None,
    prompts: Path | None = None,
    sampled_by_token: bool = False,
    item_filter: Path | None = None,
) -> None:
    if sampled_by_token:
        log.warning(OLD_SAMPLES)
    answers = GENERATIONS.read(generations)
    judged, details = score(
        PAIRS.read(pairs),
        behind_filter(answers, item_filter) if item_filter else answers,
        KINDS[kind],
        match=match,
        case_sensitive=case_sensitive,
        seed=seed,
        spellings=spellings,
        prompts=None if prompts is None else PROMPTS.read(prompts),
    )
    SCORES.write(judged, scores, private=private, notes={"details": details})
