import json
from pathlib import Path

import polars as pl

from leaklens.base.storage.tables import write_csv


def run(losses: list[Path], names: list[str], table: Path) -> None:
    found = pl.DataFrame([json.loads(file.read_text()) for file in losses])
    figures = {"loss": "held_out_loss", "bits_per_byte": "held_out_bits_per_byte"}
    write_csv(
        found.select(model=pl.Series(names), **figures, documents="documents", tokens="tokens"),
        table,
    )
