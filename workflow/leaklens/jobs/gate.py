import logging
from pathlib import Path

import polars as pl

from leaklens.errors import InputError
from leaklens.mitigation.gate import objections

log = logging.getLogger(__name__)


def run(verdicts: Path | None = None) -> None:
    if verdicts is None:
        raise InputError(
            "The config sets no limits, so nothing can pass. Add them under `gate: limits:` "
            "(see docs/mitigations.md)."
        )
    table = pl.read_csv(verdicts.read_bytes(), infer_schema=False)
    if reasons := objections(table):
        raise InputError("\n  ".join([f"The gate is shut. See {verdicts}.", *reasons]))
    log.info("\n  ".join(["The gate is open.", *table["message"]]))
