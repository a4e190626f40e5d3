"""Every table of statistics for one task and prompt."""

from collections.abc import Iterator, Mapping

import polars as pl

from leaklens.config import Aes
from leaklens.items.kinds import Kind
from leaklens.studies.statistics.estimates import rounded
from leaklens.studies.statistics.paired import model_pairs
from leaklens.studies.statistics.plateau import plateau
from leaklens.studies.statistics.predictors import predictors
from leaklens.studies.statistics.regression import order, regression
from leaklens.studies.statistics.size import model_size
from leaklens.studies.statistics.weights import distance_weights


def with_object_keys(frame: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """Give all spellings of an address or number one `object`."""
    keys = {label: kind.object_key(label) or label for label in frame["object"].unique()}
    return frame.with_columns(pl.col("object").replace(keys))


def statistics_of(
    by_model: Mapping[str, pl.DataFrame], sizes: Mapping[str, int], aes: Aes, seed: int
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Pieces of the tables, by name. `sizes` has the parameters of the models that form a series."""
    subsets = {"all": by_model}
    if any(observed["answer_in_prompt"].any() for observed in by_model.values()):
        subsets["without_answer_in_prompt"] = {
            model: observed.filter(~pl.col("answer_in_prompt"))
            for model, observed in by_model.items()
        }
    for subset, frames in subsets.items():
        for name, table in _tables(frames, sizes, aes, seed):
            yield name, labelled(rounded(table), subset=subset)


def labelled(table: pl.DataFrame, /, **labels: str | None) -> pl.DataFrame:
    """Return the table with a first column for each label."""
    columns = {name: pl.lit(value, pl.String) for name, value in labels.items()}
    return table.with_columns(**columns).select(*labels, *table.columns)


def _tables(
    by_model: Mapping[str, pl.DataFrame], sizes: Mapping[str, int], aes: Aes, seed: int
) -> Iterator[tuple[str, pl.DataFrame]]:
    for model, observed in by_model.items():
        yield "regression", labelled(regression(observed), model=model)
        yield "predictors", labelled(predictors(observed, aes, seed), model=model)
        yield "distance_weights", labelled(distance_weights(observed, aes), model=model)
        yield "order", labelled(order(observed, aes), model=model)
        yield "plateau", labelled(plateau(observed), model=model)
    stacked = pl.concat(
        observed.with_columns(model=pl.lit(model), parameters=pl.lit(sizes.get(model), pl.Int64))
        for model, observed in by_model.items()
    )
    yield "model_size", model_size(stacked.drop_nulls("parameters"))
    yield "model_pairs", model_pairs(by_model)
