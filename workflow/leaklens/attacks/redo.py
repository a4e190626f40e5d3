"""An attack's answers for a few pairs once more, for `leaklens verify`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl

from leaklens.attacks.base import Attack
from leaklens.attacks.target import Target


def differing_answers(
    attack: Attack, target: Target, prompts: pl.DataFrame, stored: pl.DataFrame
) -> list[int]:
    """The pairs of `stored` whose texts or rank come out otherwise."""
    with tempfile.TemporaryDirectory() as folder:
        elsewhere = replace(target, output=Path(folder) / "answers")
        fitted, prompts = attack.fitted(elsewhere, prompts)
        again = _said(attack.asked(fitted, attack.only(prompts, stored["pair_id"]))[0])
    return [pair_id for pair_id, said in _said(stored).items() if again.get(pair_id) != said]


def _said(answers: pl.DataFrame) -> dict[int, object]:
    """Each pair's answers in sorted order, since rounding may change which comes first."""
    return {
        row["pair_id"]: (
            sorted([row["generation"], *(row.get("samples") or ())]),
            row["decoy_rank"],
        )
        for row in answers.iter_rows(named=True)
    }
