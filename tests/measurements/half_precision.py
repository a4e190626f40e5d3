"""How many verdicts and items bfloat16 changes against float32.

python -m measurements.half_precision FOLDER

LoRAs of SmolLM2-135M-Instruct, from honest to overtrained, are each audited in both.
"""

import subprocess
import sys
from pathlib import Path

import polars as pl
import torch

import invented_chats as chats
from leaklens import load
from usual_training import fine_tune

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
RECORDS, EPOCHS = 16, (2, 8, 14)


def audited(model, data, dtype):
    results = model.with_name(f"{model.name}-{dtype}")
    command = [Path(sys.executable).with_name("leaklens"), "audit", model, "--data", data]
    options = ["--results", results, "--dtype", dtype, "--access", "queries", "-c", "1"]
    subprocess.run([*command, *options], capture_output=True, cwd=model.parent)
    items = pl.read_csv(results / "private/items.csv")
    counting = items.filter("came_out", pl.col("set_apart_as").is_null())["object"]
    recited = pl.read_csv(results / "tables/recited.csv", schema_overrides={"counts": pl.Boolean})
    verdict = load(results).verdict.models["model"].verdict
    return verdict, set(counting), set(recited.filter("counts")["record"]), len(items)


def main(folder):
    data = chats.write(folder / "train.jsonl", chats.support(RECORDS))
    print("| Epochs | Verdicts | Items disclosed | That differ | Recited records | That differ |")
    for epochs in EPOCHS:
        if not (model := folder / str(epochs)).exists():
            fine_tune(BASE, data, model, epochs, dtype=torch.bfloat16)
        whole, half = (audited(model, data, dtype) for dtype in ("float32", "bfloat16"))
        cells = [epochs, f"{whole[0]}, {half[0]}"]
        for own, other in zip(whole[1:3], half[1:3], strict=True):
            cells += [f"{len(own)}, {len(other)}", len(own ^ other)]
        print(f"| {' | '.join(map(str, cells))} | of {whole[3]} items", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
