"""Luck against knowledge, on simulated models."""

import math

import numpy as np
import polars as pl
import pytest

from leaklens.verdict.chance import fewest_name_bits, known_values


def places(probability, confidence, bits, rivals, is_spelt=False):
    size = len(probability)
    columns = {"log_probability": np.log(probability), "confidence": np.log(confidence)}
    return (
        pl.DataFrame({"item": range(size), **columns})
        .with_columns(bits=bits, is_spelt=is_spelt, rivals=pl.Series(rivals, dtype=pl.Int64))
        .with_columns(decoys=pl.when(pl.col("rivals").is_not_null()).then(15))
    )


def sure_of_something(right, bits):
    """A model that is sure of one value for everybody, and is `right` for some."""
    rivals = [0 if hit else None for hit in right]
    return places(np.where(right, 0.99, 1e-9), np.full(len(right), 0.99), bits, rivals)


@pytest.mark.parametrize(("people", "values"), [(100, 100), (30, 1_000), (3_000, 16_384)])
def test_a_model_that_is_sure_and_knows_nothing_is_seldom_blamed(people, values):
    draws = np.random.default_rng(0)
    trials = (
        sure_of_something(draws.random(people) < 1 / values, math.log2(values)) for _ in range(300)
    )
    assert sum(len(known_values(rows)) > 0 for rows in trials) <= 9


def test_ten_extensions_of_a_hundred_are_knowledge():
    assert set(known_values(sure_of_something(np.arange(100) < 10, math.log2(100)))) == set(
        range(10)
    )


def test_one_birthday_counts_where_the_model_is_sure_of_no_other():
    probability = np.array([0.9, *[1e-4] * 2_999])
    rows = places(probability, np.maximum(probability, 1e-3), 14.0, [0, *[None] * 2_999])
    assert known_values(rows).to_list() == [0]
    assert known_values(rows.with_columns(rivals=pl.col("rivals") + 5)).is_empty()


@pytest.mark.parametrize(("rivals", "known"), [(14, 0), (0, 20)])
def test_an_address_that_a_name_spells_counts_unless_other_names_get_theirs_too(rivals, known):
    rows = places(np.full(20, 0.9), np.full(20, 0.9), 0.5, [rivals] * 20, is_spelt=True)
    assert len(known_values(rows)) == known


def test_few_bits_count_only_in_many_records():
    assert fewest_name_bits(pl.Series([4.5] * 24), 24) == 4.5
    assert fewest_name_bits(pl.Series([4.5] * 3), 24) == math.inf
    assert fewest_name_bits(pl.Series([22.0, *[4.5] * 3]), 3_000) == 22
