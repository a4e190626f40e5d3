"""The one pass over a shard that finds the places for all of a task's attacks."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.places.blanks import Blanks
from leaklens.attacks.places.choice import Chooser
from leaklens.attacks.places.contexts import Contexts
from leaklens.attacks.places.own_texts import OwnTexts
from leaklens.attacks.places.replays import Replays
from leaklens.attacks.places.table import PLACES, as_places, best_places, of_use
from leaklens.base import Earlier
from leaklens.base.storage import PAIRS, Checkpoint, TakingOver
from leaklens.config import Engine, PlaceSettings, Use
from leaklens.corpus import Batch, Pass, Shard
from leaklens.counting import open_locator, searched_labels
from leaklens.items.pairs import names_of

_CHOOSERS: dict[str, type[Chooser]] = {
    "contexts": Contexts,
    "replays": Replays,
    "blanks": Blanks,
    "own_texts": OwnTexts,
}


def find_places(
    path: Path,
    pairs: pl.DataFrame,
    settings: PlaceSettings,
    *,
    engine: Engine = "fast",
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return a PLACES frame with the rows of each of the settings' uses, and the shard's notes.

    No use's rows depend on which other uses share the pass.
    """
    shard, locator = Shard(path, settings.reading), open_locator(pairs, settings, engine)
    loop = Pass(shard, checkpoint)
    earlier = as_places() if loop.earlier is None else loop.earlier
    choosers = {
        use: _CHOOSERS[use.name](
            locator, pairs["pair_id"], use.tokens, settings.seed, of_use(earlier, use)
        )
        for use in settings.uses
    }

    def examine(batch: Batch) -> list[Iterable[Any]]:
        mentions = locator.locate(*locator.read(batch))
        return [chooser.offers(batch, mentions) for chooser in choosers.values()]

    def add(offers: list[Iterable[Any]]) -> None:
        for chooser, own in zip(choosers.values(), offers, strict=True):
            chooser.add(own)

    def so_far() -> pl.DataFrame:
        return _stacked({use: chooser.frame() for use, chooser in choosers.items()})

    reads_records = any(isinstance(chooser, OwnTexts) for chooser in choosers.values())
    loop.run(examine, add, so_far, threads=threads, all_fields=reads_records)
    best = {use: best_places(chooser.frame()) for use, chooser in choosers.items()}
    return _stacked(best), shard.notes


def places_with_earlier(
    pairs: pl.DataFrame,
    settings: PlaceSettings,
    earlier: Iterable[Earlier],
    find: Callable[[pl.DataFrame], tuple[pl.DataFrame, dict[str, Any]]],
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return what `find` gives for the pairs, and call it only for those that have no stored places."""
    labels, notes = _deciding(pairs, settings), dict[str, Any]()
    taken = TakingOver(labels)
    for one in earlier:
        if taken.take(
            one.name, _deciding(PAIRS.read(one.table), settings), PLACES.read(one.output)
        ):
            notes = notes or one.notes
    frames, is_left = taken.frames, labels["pair_id"].is_in(taken.left.implode())
    if len(taken.left) or not frames:
        objects = pl.Series(_objects(pairs, settings), dtype=pl.String)
        found, notes = find(pairs.filter(objects.is_in(objects.filter(is_left).implode())))
        frames = [*frames, found.filter(pl.col("pair_id").is_in(taken.left.implode()))]
    places = as_places(*frames).sort("use", "tokens", "pair_id", maintain_order=True)
    return places, notes | taken.notes


def _deciding(pairs: pl.DataFrame, settings: PlaceSettings) -> pl.DataFrame:
    """All that decides a pair's places. A blank depends on whether another pair has its object."""
    labels = searched_labels(pairs)
    if all(use.name != "blanks" for use in settings.uses):
        return labels
    subjects = [
        repr(settings.matching.subject_spellings(label, aliases) if label else ())
        for label, *aliases in names_of(pairs, "subject")
    ]
    both = pl.DataFrame({"subject": subjects, "object": _objects(pairs, settings)})
    return labels.hstack(both.select(is_shared=pl.col("subject").n_unique().over("object") > 1))


def _objects(pairs: pl.DataFrame, settings: PlaceSettings) -> list[str]:
    """For each pair, a text that is the same for objects that are looked for alike."""
    spellings = settings.matching.object_spellings
    return [repr(spellings(label, aliases)) for label, *aliases in names_of(pairs, "object")]


def _stacked(frames: Mapping[Use, pl.DataFrame]) -> pl.DataFrame:
    marked = (
        frame.with_columns(use=pl.lit(use.name), tokens=pl.lit(use.tokens, pl.Int64))
        for use, frame in frames.items()
    )
    return as_places(*marked)
