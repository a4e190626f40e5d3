from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import MODELS
from leaklens.base.storage.tables import write_csv
from leaklens.counting.origins.look_up import FOUND, all_sampled, first_places
from leaklens.counting.origins.produced import ANSWERS, PRODUCED, UNTARGETED
from leaklens.counting.origins.tables import by_model, matches_in, real_objects, verbatim_shares


def run(
    produced: Path,
    sampled: list[Path],
    found: list[Path],
    models: Path,
    places: list[tuple[str, str]],
    answered: list[str],
    tables: list[Path],
) -> None:
    objects, texts, listed = PRODUCED.read(produced), all_sampled(sampled), MODELS.read(models)
    each = (
        FOUND.read(path).with_columns(corpus=pl.lit(corpus), shard=pl.lit(shard))
        for path, (corpus, shard) in zip(found, places, strict=True)
    )
    in_corpus = first_places(pl.concat(each), "corpus", "shard", "line")
    real, model = real_objects(objects, in_corpus), pl.col("model")
    # A zero must not stand for a model that was never asked.
    was_asked = (
        pl.when(source=ANSWERS)
        .then(model.is_in(answered))
        .otherwise(model.is_in(texts["model"].implode()))
    )
    made = {
        "origins": by_model(objects, in_corpus, listed, [ANSWERS, UNTARGETED]).filter(was_asked),
        "real_answers": real,
        "untargeted": verbatim_shares(texts, in_corpus, real, listed),
        "verbatim_matches": matches_in(texts, in_corpus),
    }
    for path in tables:
        write_csv(made[path.stem], path, private=path.parent.name == "private")
