import logging
from pathlib import Path

import polars as pl

from leaklens.base.errors import InputError
from leaklens.base.provenance import Provenance
from leaklens.base.storage.tables import read_csv
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.fetch import pinned_files
from leaklens.pipeline.verification.hashes import altered, altered_outputs, broken_links
from leaklens.verdict.verdict import reasons_to_stay_shut

log = logging.getLogger(__name__)

_MOST_NAMED = 10


def run(
    verdicts: Path | None = None,
    results: Path | None = None,
    release: Path | None = None,
    limits: tuple[str, ...] = (),
    cards: tuple[Path, ...] = (),
    weights: tuple[Path, ...] = (),
) -> None:
    if verdicts is None:
        raise InputError(
            "The config sets no limits, so nothing can pass. Add them under `gate: limits:` "
            "(see docs/gate.md)."
        )
    doubts = _doubts(results or verdicts.parents[1], [verdicts, *filter(None, [release])])
    for card, model in zip(cards, weights, strict=True) if not doubts else ():
        pinned = pinned_files(str(model), ModelCard.model_validate_json(card.read_text()))
        doubts += [line for file, sha in pinned.items() for line in altered(file, sha, str(file))]
    if doubts:
        advice = "Its evidence does not hold. Delete each changed result, and run again."
        raise InputError("\n  ".join([f"The gate is shut. {advice}", *doubts[:_MOST_NAMED]]))
    table = pl.read_csv(verdicts.read_bytes(), infer_schema=False)
    unjudged = [name for name in limits if name not in set(table["limit"])]
    models = read_csv(release) if release else None
    reasons = reasons_to_stay_shut(table, models)
    reasons += [f"Limit `{name}` has no verdict." for name in unjudged]
    by_model = [] if models is None else models["message"].to_list()
    if reasons or table.is_empty():
        raise InputError("\n  ".join([f"The gate is shut. See {verdicts}.", *reasons, *by_model]))
    log.info("\n  ".join(["The gate is open.", *table["message"], *by_model]))


def _doubts(results: Path, verdicts: list[Path]) -> list[str]:
    """About the verdicts, and about every file from which they were made."""
    provenance = Provenance(results)
    records = provenance.trace(verdicts)
    needed = {provenance.name_of(path) for path in verdicts}
    # A download lies outside the results, and another study may have fetched it.
    needed |= {name for r in records.values() for name in r.inputs if not Path(name).is_absolute()}
    return [
        *(f"{name} has no record of how it was made" for name in sorted(needed - records.keys())),
        *altered_outputs(results, records, [n for n in records if not Path(n).is_absolute()]),
        *broken_links(records),
    ]
