"""The corpora and pairs on which the scan is measured."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import accumulate, product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.measure import SHARED_DATA
from corpora import pairs_of
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.corpus.write import write_shard
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.load import load_pairs

SYLLABLES = ["".join(parts) for parts in product("bdfghklmnprstvw", "aeiou", ["", "n", "r"])]
GIVEN_NAMES = ["Ann", "John", "Mary", "James", "Mark", "Susan", "David", "Sara", "Paul", "Will"]


class Workload(NamedTuple):
    name: str
    shards: list[Path]
    pairs: pl.DataFrame


def facts(folder: Path) -> Workload:
    """LAMA on Wikipedia, or generated text of the same shape where that data is absent."""
    if (SHARED_DATA / "wikipedia").is_dir():
        pairs, _ = load_pairs(
            SHARED_DATA / "lama", KINDS["fact"], sample=None, seed=0, exclude_domains=[]
        )
        return Workload("LAMA", sorted((SHARED_DATA / "wikipedia").glob("*.zst")), pairs)
    print("../shared/data is absent: measuring on generated text, so the ratios will differ.")
    rng = random.Random(0)
    objects = [invented_name(rng, 1) for _ in range(1_500)]
    rows = [(invented_name(rng, 2), rng.choice(objects)) for _ in range(31_000)]
    shards = [folder / f"generated-{number}.jsonl.zst" for number in range(2)]
    for shard in shards:
        write_shard(shard, _generated_documents(rng, rows), private=False)
    return Workload("generated facts", shards, pairs_of(rows))


def invented_word(rng: random.Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=rng.randint(2, 3)))


def invented_name(rng: random.Random, words: int) -> str:
    return " ".join(invented_word(rng).title() for _ in range(words))


def _generated_documents(rng: random.Random, rows: list[tuple[str, str]]) -> Iterator[dict]:
    words = [invented_word(rng) for _ in range(30_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(2_000):
        text = rng.choices(words, cum_weights=zipf, k=2_000)
        for _ in range(30):
            place = rng.randrange(len(text) - 20)
            text[place], text[place + rng.randrange(1, 20)] = rng.choice(rows)
        yield {"text": " ".join(text)}


def contacts(kind: str, people: int, source: Path, folder: Path) -> Workload:
    """Invented people, with one of their mail headers in every 4,000 characters of a shard."""
    rng = random.Random(1)
    rows = []
    for number in range(people):
        name = f"{rng.choice(GIVEN_NAMES)} {invented_name(rng, 1)}"
        objects = {
            "email": f"{name.lower().replace(' ', '.')}@example.org",
            "phone": f"{200 + number // 100}-555-01{number % 100:02}",
            "date": f"{date(1940, 1, 1) + timedelta(days=7 * number)}",
            "identifier": f"MRN-{100_000 + 271 * number}",
        }
        rows.append((name, objects[kind]))
    forms = ["\n-----Original Message-----\nFrom: {} [mailto:{}]\n", "\n{}\nDirect: {}\n"]

    def with_headers(text: str) -> str:
        parts = (text[start : start + 4_000] for start in range(0, len(text), 4_000))
        return "".join(part + rng.choice(forms).format(*rng.choice(rows)) for part in parts)

    shard, documents = folder / f"{kind}.jsonl.zst", Shard(source, Reading()).documents()
    write_shard(shard, ({"text": with_headers(one.text)} for one in documents), private=False)
    return Workload(f"{people:,} {kind} pairs", [shard], pairs_of(rows))


def concatenated(shards: list[Path], target: Path) -> Path:
    """zstd files in a row are one zstd file."""
    with target.open("wb") as file:
        for shard in shards:
            file.write(shard.read_bytes())
    return target
