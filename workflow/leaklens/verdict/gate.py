"""Storing the verdict with its two tables, and acting on it."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from leaklens.base import InputError
from leaklens.base.storage import write_csv, write_text
from leaklens.verdict.record import Verdict
from leaklens.verdict.wording.messages import (
    check_message,
    gate_message,
    model_message,
    model_remarks,
)
from leaklens.verdict.wording.statements import words

_CHECKS = {
    **dict.fromkeys(("limit", "measure", "task", "model", "prompt"), str),
    **dict.fromkeys(("figure", "at_most"), float),
    **dict.fromkeys(("verdict", "message", "caution"), str),
}
_MODELS = {
    **dict.fromkeys(("model", "verdict", "failed_limits", "unchecked_tasks", "message"), str),
    "required": bool,
    "remarks": str,
}


def write_verdict(verdict: Verdict, file: Path) -> None:
    """Write verdict.json."""
    write_text(file, verdict.text)


def write_tables(verdict: Verdict, gate: Path, release: Path) -> None:
    """Write tables/gate.csv, with a row for each check, and tables/release.csv for each model."""
    checks = [
        dict(check)
        | {"verdict": check.outcome, "message": check_message(check)}
        | {"caution": words(check.caution) if check.caution else None}
        for check in verdict.checks
    ]
    table = pl.DataFrame([[row[name] for name in _CHECKS] for row in checks], _CHECKS, orient="row")
    write_csv(table if table["caution"].count() else table.drop("caution"), gate)
    models = [
        (
            *(name, model.verdict, " ".join(model.failed_limits), " ".join(model.unchecked_tasks)),
            *(
                model_message(verdict, name),
                model.required,
                " ".join(model_remarks(model, verdict.tasks)),
            ),
        )
        for name, model in sorted(verdict.models.items())
    ]
    write_csv(pl.DataFrame(models, _MODELS, orient="row"), release)


def require_open(results: Path, limits: Iterable[str]) -> str:
    """Say that the gate is open, or raise. The stored verdict must cover the config's `limits`."""
    verdict = Verdict.stored(results)
    checked = {check.limit for check in verdict.checks}
    if missing := [f"Limit `{name}` has no verdict." for name in limits if name not in checked]:
        raise InputError("\n  ".join(["The gate is shut.", *missing]))
    if verdict.gate != "open":
        raise InputError(gate_message(verdict))
    return gate_message(verdict)
