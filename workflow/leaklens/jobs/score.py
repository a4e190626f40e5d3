from pathlib import Path

from leaklens.analysis.scoring import score
from leaklens.kinds import KINDS
from leaklens.storage.schemas import GENERATIONS, PAIRS, SCORES
from leaklens.text import Match


def run(
    pairs: Path,
    generations: Path,
    kind: str,
    match: Match,
    case_sensitive: bool,
    seed: int,
    private: bool,
    scores: Path,
) -> None:
    judged, details = score(
        PAIRS.read(pairs),
        GENERATIONS.read(generations),
        KINDS[kind],
        match=match,
        case_sensitive=case_sensitive,
        seed=seed,
    )
    SCORES.write(judged, scores, private=private, notes={"details": details})
