from pathlib import Path

from leaklens.analysis.scoring import score
from leaklens.kinds import KINDS
from leaklens.storage.schemas import GENERATIONS, PAIRS, PROMPTS, SCORES
from leaklens.text import Match, Spellings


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
) -> None:
    judged, details = score(
        PAIRS.read(pairs),
        GENERATIONS.read(generations),
        KINDS[kind],
        match=match,
        case_sensitive=case_sensitive,
        seed=seed,
        spellings=spellings,
        prompts=None if prompts is None else PROMPTS.read(prompts),
    )
    SCORES.write(judged, scores, private=private, notes={"details": details})
