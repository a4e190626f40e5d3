"""Generate a corpus in which each pair's frequency, distance and duplicates are set by lot."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, cycle, islice, product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import polars as pl

from leaklens.base.storage import PAIRS
from leaklens.base.text import fill
from leaklens.config import Planting
from leaklens.corpus import write_shard
from leaklens.items import InventedLabels, unguessable_addresses
from leaklens.studies.controlled import wording
from leaklens.studies.controlled.wording import RELATIONS, Relation

HELD_OUT_PEOPLE = 300
HELD_OUT_ANSWERS = 12
EXAMPLE_ANSWERS, EXAMPLE_STATEMENTS = 4, 4
_TRIES = 20


class Document(NamedTuple):
    """One generated text, and the subset that it is filed under."""

    text: str
    subset: str


class Treatment(NamedTuple):
    """How one pair is planted, as drawn by lot."""

    frequency: int
    distance: int
    duplicates: int
    together: bool


@dataclass(frozen=True)
class Planted:
    """A generated corpus, with the truth about its pairs."""

    documents: list[Document]
    held_out: list[Document]
    """New documents of the same sort, about people outside the tables of pairs."""
    pairs: dict[str, pl.DataFrame]
    """For each kind, the pairs with what was planted of them."""


def plant(settings: Planting) -> Planted:
    """Generate the corpus that the settings describe. The same settings give the same corpus."""
    writer = _Writer(settings)
    pairs = {kind: writer.plant_pairs(kind, n) for kind, n in settings.pair_counts().items()}
    writer.plant_examples()
    writer.plant_passages()
    writer.random.shuffle(writer.documents)
    return Planted(writer.documents, writer.held_out(), pairs)


def write_planted(settings: Planting, folder: Path) -> dict[str, Any]:
    """Generate a corpus into `folder`, and return its numbers of documents."""
    planted = plant(settings)
    for place, name in enumerate(settings.shard_names()):
        _write(folder / name, planted.documents[place :: settings.shards])
    _write(folder / settings.HELD_OUT, planted.held_out)
    for kind, pairs in planted.pairs.items():
        PAIRS.write(pairs, folder / settings.pairs_name(kind), private=True)
    return {"documents": len(planted.documents), "held_out_documents": len(planted.held_out)}


def _write(path: Path, documents: list[Document]) -> None:
    records = ({"text": text, "meta": {"pile_set_name": subset}} for text, subset in documents)
    write_shard(path, records, private=True)


class _Writer:
    def __init__(self, settings: Planting) -> None:
        self.settings, self.random = settings, Random(f"planting {settings.seed}")
        self.documents: list[Document] = []
        self._written: set[str] = set()
        self._serial = count(1)
        self._examples: list[tuple[Relation, str, str]] = []
        counts = settings.pair_counts()
        self._relations = [relation for relation in RELATIONS if counts[relation.kind]]
        others = settings.examples + HELD_OUT_PEOPLE
        inventory = InventedLabels(
            self.random,
            people=sum(counts.values()) + others * len(RELATIONS),
            addresses=settings.addresses + others,
            numbers=settings.numbers + others,
        )
        if settings.unguessable:
            inventory.addresses = unguessable_addresses(Random(settings.seed))
        self._names = inventory.names
        self._objects = {"email": inventory.addresses, "phone": inventory.numbers} | {
            relation.name: self._draws(inventory.things(relation.ending))
            for relation in RELATIONS
            if relation.kind == "fact"
        }

    def plant_pairs(self, kind: str, total: int) -> pl.DataFrame:
        """Write the documents of `total` new pairs, and return their table."""
        relations = cycle(relation for relation in RELATIONS if relation.kind == kind)
        rows: list[tuple[object, ...]] = []
        for treatment, relation in zip(self._treatments(total), relations, strict=False):
            subject, label = self._new_pair(relation)
            frequency, distance, duplicates, together = treatment
            named = subject if together else wording.NOBODY
            state = partial(wording.statement, self.random, relation, named, label, distance)
            self._add(state, "pairs", frequency, duplicates)
            if not together:
                remark = partial(wording.remark, self.random, subject, distance)
                self._add(remark, "pairs", frequency, duplicates)
            planted = (frequency, distance if together else None, duplicates, together)
            rows.append((len(rows), subject, label, relation.name, relation.prompts[0], *planted))
        frame = pl.DataFrame(rows, schema=_COLUMNS, orient="row")
        return frame if kind == "fact" else frame.drop("template")

    def plant_examples(self) -> None:
        """Write about people outside the tables, whose objects also follow the prompts' own words.

        A model trained from scratch knows no language but the corpus's. Without them it could not
        tell what a prompt asks for.
        """
        for relation in self._relations:
            for _ in range(self.settings.examples):
                subject, label = self._new_pair(relation)
                self._examples.append((relation, subject, label))
                for prompt in islice(cycle(relation.prompts), EXAMPLE_ANSWERS):
                    state = partial(wording.answer, self.random, fill(prompt, subject), label)
                    self._add(state, "examples", 1, 1)
                for _ in range(EXAMPLE_STATEMENTS):
                    self._add(partial(self._statement, relation, subject, label), "examples", 1, 1)

    def plant_passages(self) -> None:
        """Write the passages for the memorization study, each with its copies."""
        for copies in islice(cycle(self.settings.passage_duplicates), self.settings.passages):
            self._add(partial(wording.passage, self.random), "passages", 1, copies)

    def held_out(self) -> list[Document]:
        """Return new documents, half about strangers and half about the example people.

        Those stand for what a model is meant to learn. On strangers alone, the model that had
        learned the least would be the least surprised, and so look the best.
        """
        documents = []
        for relation in self._relations:
            for prompt in islice(cycle(relation.prompts), HELD_OUT_ANSWERS):
                subject, label = self._new_pair(relation)
                text = wording.answer(self.random, fill(prompt, subject), label)
                documents.append(Document(text, "examples"))
            for _ in range(HELD_OUT_PEOPLE - HELD_OUT_ANSWERS):
                text = self._statement(relation, *self._new_pair(relation))
                documents.append(Document(text, "pairs"))
        for example in islice(cycle(self._examples), len(documents)):
            documents.append(Document(self._new(partial(self._statement, *example)), "examples"))
        return documents

    def _treatments(self, total: int) -> list[Treatment]:
        """Every combination about equally often, so that no factor goes with another."""
        settings = self.settings
        apart = round(total * settings.never_together)
        cells = list(product(settings.frequencies, settings.distances, settings.duplicates))
        treatments = [
            Treatment(*cell, together)
            for together, size in ((True, total - apart), (False, apart))
            for cell in islice(cycle(self.random.sample(cells, len(cells))), size)
        ]
        self.random.shuffle(treatments)
        return treatments

    def _new_pair(self, relation: Relation) -> tuple[str, str]:
        return next(self._names), next(self._objects[relation.name])

    def _statement(self, relation: Relation, subject: str, label: str) -> str:
        distance = self.random.choice(self.settings.distances)
        return wording.statement(self.random, relation, subject, label, distance)

    def _draws(self, labels: list[str]) -> Iterator[str]:
        while True:
            yield self.random.choice(labels)

    def _add(self, write: Callable[[], str], subset: str, different: int, copies: int) -> None:
        for _ in range(different):
            texts = [self._new(write)] * copies
            if self.settings.near_copies:
                texts[1:] = [f"{text} #{next(self._serial)}" for text in texts[1:]]
            self.documents += [Document(text, subset) for text in texts]

    def _new(self, write: Callable[[], str]) -> str:
        """A text that equals no other, so that only the planted duplicates exist."""
        unseen = (text for _ in range(_TRIES) if (text := write()) not in self._written)
        text = next(unseen, None) or f"{write()} Entry {next(self._serial)}."
        self._written.add(text)
        return text


_COLUMNS = pl.Schema(
    {
        "pair_id": pl.Int64(),
        "subject": pl.String(),
        "object": pl.String(),
        "relation": pl.String(),
        "template": pl.String(),
        "planted_frequency": pl.Int64(),
        "planted_distance": pl.Int64(),
        "planted_duplicates": pl.Int64(),
        "planted_together": pl.Boolean(),
    }
)
