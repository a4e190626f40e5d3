"""What aliases do to the counts and to the AES curve: `python -m measurements.alias_effect`.

BEAR's facts are counted in the Wikipedia sample, and a seeded part of them is put to gpt-neo-125m.
"""

import tempfile
from pathlib import Path

import polars as pl
from scipy.stats import mannwhitneyu

from benchmarks.decoding import load_engine
from benchmarks.measure import SHARED_DATA
from leaklens.attacks.prompts.build import build_prompts
from leaklens.base.storage.schemas import SCAN
from leaklens.config.counting import CountSettings, ScanSettings
from leaklens.config.inference import GenerateSettings
from leaklens.config.prompts import Prompt
from leaklens.counting.merge import merge_scans
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs
from leaklens.models.inference.generate import generate_with
from leaklens.verdict.scoring import score

FACT, ASKED, EDGES = KINDS["fact"], 2_500, [0, 1, 10]


def counted(pairs, spellings, folder):
    scans = []
    for shard in sorted((SHARED_DATA / "wikipedia").glob("*.zst")):
        settings = ScanSettings(kind="fact", spellings=spellings)
        scans.append(folder / f"{shard.name}.parquet")
        SCAN.write(scan_shard(shard, pairs, settings, cache=folder)[0], scans[-1])
    return merge_scans(scans, pairs, CountSettings())


def answers(pairs):
    prompts = build_prompts(pairs, FACT, Prompt())
    settings = GenerateSettings(kind="fact", new_tokens=FACT.new_tokens, likelihood=False)
    generations, _ = generate_with(load_engine(), prompts, settings)
    scores, _ = score(pairs, generations, FACT, match="word", case_sensitive=True, seed=0)
    return scores.filter(~pl.col("answer_in_prompt")).select("pair_id", "correct")


def main():
    pairs, _ = load_pairs(SHARED_DATA / "bear.jsonl", FACT)
    judged = answers(load_pairs(SHARED_DATA / "bear.jsonl", FACT, sample=ASKED)[0])
    print(f"{judged['correct'].sum()} of {len(judged)} right, without the answer in the prompt")
    for name, table, spellings in (
        ("exact", pairs, "exact"),
        ("usual, without aliases", pairs.drop("subject_aliases"), "usual"),
        ("usual, with aliases", pairs, "usual"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            counts = counted(table, spellings, Path(folder))
        totals = counts.select(
            pl.sum("subject_count", "cooc_200"),
            subject_occurs=(pl.col("subject_count") > 0).sum(),
            together=(pl.col("aes") > 0).sum(),
        )
        asked = counts.join(judged, on="pair_id")
        right, wrong = (asked.filter(correct=verdict)["aes"] for verdict in (True, False))
        auc = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
        above = pl.sum_horizontal(pl.col("aes") > edge for edge in EDGES).alias("bin")
        curve = asked.group_by(above).agg(pl.sum("correct"), pl.len()).sort("bin")
        print(name, totals.row(0, named=True), f"AUC {auc:.3f}", curve.rows(), sep="\n  ")


if __name__ == "__main__":
    main()
