"""Planting against scrubbing, and shared prefixes against one whole text for each reference."""

import tempfile
from itertools import islice
from pathlib import Path

import polars as pl
import torch

from benchmarks.measure import SHARED_DATA, Line, timed
from corpora import records_of
from leaklens.attacks.canaries.lots import draw_canaries
from leaklens.attacks.canaries.planting import placed, plant_shard
from leaklens.attacks.canaries.scoring import reference_digits, score_secrets
from leaklens.attacks.canaries.wording import worded
from leaklens.config.inference import Runtime
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.corpus.write import write_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import fetch_model, model_folders
from leaklens.models.inference.model import Model
from leaklens.remedies.scrubbing.shard import scrub_shard
from leaklens.remedies.scrubbing.text import Scrubber, Target

MODEL = "EleutherAI/pythia-14m"
DRAWN = draw_canaries(b"a key for benchmarks", 1_000, [1, 4, 16])
REFERENCES = 1_000


def lines(quick: bool) -> list[Line]:
    return [*([_planting()] if SHARED_DATA.is_dir() else []), _scoring(10 if quick else 20)]


def _planting() -> Line:
    articles = records_of(Shard(SHARED_DATA / "wikipedia/00.jsonl.zst", Reading()))
    pairs = pl.DataFrame({"subject": ["Orla Marsh"], "object": ["orla@example.org"]})
    scrubber = Scrubber([Target(pairs, KINDS["email"], "word")], "[removed]", False)
    with tempfile.TemporaryDirectory() as folder:
        write_shard(shard := Path(folder, "source"), islice(articles, 300), private=False)
        ours = timed(lambda: plant_shard(shard, Path(folder, "a"), Reading(), placed(DRAWN)))
        peer = timed(lambda: scrub_shard(shard, Path(folder, "b"), Reading(), scrubber))
    detail = f"{ours.result['characters'] / ours.seconds / 1e6:.0f} million characters a second"
    work = "Planting 1,000 canaries among 300 Wikipedia articles"
    return Line(work, "Scrubbing one address", peer.seconds / ours.seconds, 1, detail)


def _scoring(count: int) -> Line:
    model = Model(model_folders(MODEL, fetch_model(MODEL, None)), "float32", Runtime(device="cpu"))
    engine, read = Engine(model), []
    embedding = model.network.get_input_embeddings()
    with embedding.register_forward_pre_hook(lambda _, given: read.append(given[0].numel())):
        ours = timed(
            lambda: score_secrets(
                engine, DRAWN[:count], REFERENCES, conversations=False, chat=False
            )
        )
    first = DRAWN.row(0, named=True)
    start = worded(first["wording"], first["subject"], "", "").before_secret
    texts = [start + digits for digits in reference_digits(0, REFERENCES)]
    model.tokenizer.backend.pad_token = model.tokenizer.backend.eos_token

    @torch.inference_mode()
    def plainly():
        for at in range(0, len(texts), 50):
            batch = model.tokenizer.backend(texts[at : at + 50], padding=True, return_tensors="pt")
            model.network(**batch).logits.log_softmax(-1)

    peer, whole = timed(plainly), sum(map(len, model.tokenizer.encode(texts))) / len(texts)
    detail = (
        f"{sum(read) / count / REFERENCES:.2f} tokens read for a reference, and not {whole:.0f}; "
        f"{ours.seconds / count:.2f} s for a canary"
    )
    work = f"Exposure among {REFERENCES:,} references, pythia-14m"
    ratio = peer.seconds * count / ours.seconds
    return Line(work, "transformers, whole texts in batches of 50", ratio, 10, detail)
