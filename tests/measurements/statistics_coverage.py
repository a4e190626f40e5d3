"""How often each interval holds the truth, and each test raises a false alarm.

python -m measurements.statistics_coverage [--counts authors-lama-counts.parquet] [CASE ...]

A case is one simulated study. For each quantity it yields whether the interval held the truth, or
whether the test rejected a true null hypothesis, or None where there was no estimate.
"""

import argparse
from collections import defaultdict

import numpy as np
import polars as pl
from polars import col
from scipy.special import expit

from leaklens.base.uncertainty.intervals import clustered_mean, clustered_share
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import with_ids
from leaklens.studies.controlled.effects import odds_by
from leaklens.studies.memorization.analysis import by_size, fits
from leaklens.studies.memorization.sampling import bucket
from leaklens.studies.statistics.logistic import AES as AES_TERMS
from leaklens.studies.statistics.logistic import HELD_FIXED, OCCURRENCE, coefficients, logarithm
from leaklens.studies.statistics.paired import model_pairs
from leaklens.studies.statistics.plateau import plateau
from leaklens.studies.statistics.predictors import predictors
from leaklens.studies.statistics.regression import order, regression
from leaklens.studies.statistics.size import model_size
from leaklens.studies.statistics.weights import distance_weights
from simulated_answers import AES, answer, lama_like_counts, log10, with_order

SHARED = 0.5
PAIRS = 5000
LOG_AES = log10(col("aes"), -1.5)
SUBJECT, OBJECT = log10(col("subject_count"), -0.5), log10(col("object_count"))
# Fame helps up to a point, and AES not at all.
BY_COUNTS = -4 + 3 / (1 + (-2 * (SUBJECT - 2)).exp()) + 0.5 * (OBJECT - 5)
CURVED = -3 + 0.2 * SUBJECT.clip(0) ** 2 + 0.4 * (SUBJECT - 2) * (OBJECT - 5)
RISING = -2.5 + 1.2 * LOG_AES + 0.3 * (OBJECT - 5)
BENT = -3 + 2 * LOG_AES.clip(upper_bound=1) + 0.3 * (OBJECT - 5)


def row(table, term):
    return table.filter(term=term).row(0, named=True)


def holds(found, truth):
    low, high = (found["low"], found["high"]) if isinstance(found, dict) else found[1:3]
    return None if low is None else low <= truth <= high


def alarms(found):
    return None if found["p_value"] is None else found["p_value"] < 0.05


def sample(counts, seed):
    return counts.sample(min(PAIRS, len(counts)), seed=seed)


def shares(counts, seed):
    for name, log_odds in (("15%", -1.7), ("3%", -3.5)):
        truth, rows = expit(log_odds), answer(counts, pl.lit(log_odds), seed, SHARED)
        yield f"accuracy of {name}", holds(clustered_share(rows, "correct"), truth)
        near = rows.filter(col("cooc_10") > 0)
        yield (
            f"weighted accuracy of {name}",
            holds(clustered_share(near, "correct", "cooc_10"), truth),
        )
        if name == "15%":
            in_bin = rows.filter(col("aes").is_between(100, 316))
            yield "accuracy in a bin", holds(clustered_share(in_bin, "correct"), truth)
            mean = clustered_mean(in_bin.with_columns(col("correct") * 1.0), "correct")
            yield "mean in a bin", holds(mean, truth)
    alone = answer(counts, pl.lit(-1.7), seed)
    yield "accuracy, no object effect", holds(clustered_share(alone, "correct"), expit(-1.7))


def addresses(_, seed):
    """3,000 addresses, of which a few domains hold many."""
    sizes = 1 / (np.arange(1500) + 5.0)
    domains = np.random.default_rng(seed).choice(1500, 3000, p=sizes / sizes.sum())
    pairs = pl.DataFrame({"cluster_id": domains})
    for name, log_odds, shared in (("3%", -3.5, 1.0), ("0.5%, in few domains", -5.3, 2.5)):
        found = clustered_share(answer(pairs, pl.lit(log_odds), seed, shared), "correct")
        yield f"accuracy on addresses of {name}", holds(found, expit(log_odds))


def slopes(counts, seed):
    pairs = sample(counts, seed)
    null = answer(pairs, BY_COUNTS, seed, SHARED)
    yield "ALARM slope on AES", alarms(row(regression(null), "log10_aes"))
    yield "ALARM order", alarms(row(order(null, AES), "subject_minus_object_first"))
    rising = regression(answer(pairs, RISING, seed, SHARED))
    yield "slope on AES", holds(row(rising, "log10_aes"), 1.2)
    yield "slope on the object's count", holds(row(rising, "log10_object_count"), 0.3)


def controls(counts, seed):
    """Why the counts need curves: the slope on AES with less held fixed, on all the pairs."""
    null = answer(counts, CURVED, seed, SHARED)
    less = {"the sum": logarithm("occurrence", OCCURRENCE), "straight lines": HELD_FIXED}
    for name, held in less.items():
        (slope,) = coefficients(null, {**AES_TERMS, **held}, ["log10_aes"])
        yield f"ALARM slope on AES, all pairs, with {name} only", alarms(slope._asdict())
    yield "ALARM slope on AES, all pairs", alarms(row(regression(null), "log10_aes"))


def weights(counts, seed):
    table = distance_weights(answer(sample(counts, seed), RISING, seed, SHARED), AES)
    found = row(table, "21-50")
    yield "distance weight", holds(found, 0.25)


def plateaus(counts, seed):
    pairs = sample(counts, seed)
    table = plateau(answer(pairs, BENT, seed, SHARED))
    yield "position of a plateau", holds(row(table, "position"), 10)
    yield "slope below a plateau", holds(row(table, "slope_below"), 2)
    straight = plateau(answer(pairs, RISING + BY_COUNTS / 2 + 1, seed, SHARED))
    yield "ALARM plateau", row(straight, "position")["estimate"] is not None


def true_auc(counts, column):
    """Each pair stands as a correct one and as a wrong one, weighted by its chance."""
    whole = answer(counts, BY_COUNTS).group_by(column).agg(pl.sum("chance"), pl.len()).sort(column)
    right, wrong = whole["chance"].to_numpy(), (whole["len"] - whole["chance"]).to_numpy()
    return right @ (wrong.cumsum() - wrong / 2) / right.sum() / wrong.sum()


def rankings(counts, seed):
    table = predictors(answer(sample(counts, seed), BY_COUNTS, seed, SHARED), AES, seed)
    truth, rival = true_auc(counts, "aes"), row(table, "subject_count")
    yield "AUC", holds(row(table, "aes"), truth)
    ends = {"low": rival["minus_aes_low"], "high": rival["minus_aes_high"]}
    yield "difference of two AUCs", holds(ends, true_auc(counts, "subject_count") - truth)
    gain = row(table, "label_counts_and_aes")["minus_label_counts_low"]
    yield "ALARM AES adds to the AUC of the counts", gain > 0


def models(counts, seed):
    pairs = sample(counts, seed).head(2500)
    luck = np.random.default_rng(seed).normal(0, 0.15, 4)
    answers = [
        answer(pairs, BY_COUNTS + 1 + luck[place], 4 * seed + place, SHARED).with_columns(
            model=place, parameters=10**7 * 4**place
        )
        for place in range(4)
    ]
    table = model_size(pl.concat(answers))
    yield "ALARM model size", alarms(row(table, "log10_parameters"))
    yield "ALARM slope on AES by size", alarms(row(table, "log10_aes_by_size"))


def twins(counts, seed):
    pairs = sample(counts, seed)
    both = {name: answer(pairs, BY_COUNTS, 2 * seed + (name == "a"), SHARED) for name in "ab"}
    found = model_pairs(both).row(0, named=True)
    yield "difference of two models", holds(found, 0)
    yield "ALARM two models", alarms(found)


def memorized(size, candidates, seed, luck=0.0):
    """A balanced sample of a corpus in which much repeated sequences are rare, and four models'
    verdicts. Ten times the parameters adds 0.04 for each decade of duplicates."""
    random = np.random.default_rng(seed)
    shares = np.arange(1.0, 1001) ** -1.8
    drawn = pl.DataFrame(
        {"duplicates": 1 + random.choice(1000, candidates, p=shares / shares.sum())}
    )
    turn = pl.int_range(pl.len()).over(bucket(col("duplicates")))
    chosen = drawn.sort(turn, maintain_order=True).head(size).with_row_index("sequence_id")
    decades, ease = chosen["duplicates"].log10().to_numpy(), random.random(size)
    return pl.concat(
        chosen.with_columns(
            model=pl.lit(f"model {place}"),
            parameters=pl.lit(round(1.2e8 * 10 ** (place / 2)), pl.Int64),
            control=False,
            context_tokens=50,
            extractable=np.where(random.random(size) < 0.7, ease, random.random(size))
            < 0.05 + decades * (0.1 + 0.02 * place + random.normal(0, luck)),
            uniform=False,
            balanced=True,
            given=False,
        )
        for place in range(4)
    )


def memorization(_, seed):
    rows = memorized(2000, 20_000, seed, luck=0.02)
    table = fits(rows)
    buckets = rows.group_by(bucket(col("duplicates")).alias("bucket"))
    truth = 0.04 * buckets.agg(col("duplicates").log10().mean())["duplicates"].mean()
    yield "memorization slope on size", holds(table.row(0, named=True), truth)
    smallest = memorized(2000, 20_000, seed).filter(model="model 0")
    ends = by_size(smallest).select(low="weighted_low", high="weighted_high").row(0, named=True)
    yield "memorized share, weighted", holds(ends, 0.05 + 0.1 * truth / 0.04)
    steady = fits(smallest)
    found = steady.filter(against="duplicates").row(0, named=True)
    yield "memorization slope on duplicates", holds(found, 0.1)


def planted(_, seed):
    """200 pairs with their frequency by lot, each answered by three seeds that agree in part."""
    doublings = np.random.default_rng(seed).integers(0, 5, 200)
    pairs = pl.DataFrame({"pair_id": range(200), "planted_frequency": 2**doublings})
    rows = pairs.join(pl.DataFrame({"model": ["a", "b", "c"]}), how="cross").with_columns(
        task=pl.lit("t"), planted_distance=1, planted_duplicates=1, planted_together=True
    )
    answered = answer(rows, col("planted_frequency").log(2) - 2, seed, shared=1.5)
    yield "planted odds ratio", holds(odds_by(answered, ["task"]).row(0, named=True), np.e)


CASES = {
    shares: 1000,
    addresses: 1000,
    slopes: 300,
    controls: 200,
    weights: 200,
    plateaus: 200,
    rankings: 100,
    models: 200,
    twins: 1000,
    memorization: 200,
    planted: 400,
}
"""Each with its number of studies."""


def rates(case, counts, studies):
    """For each quantity, the share of true outcomes, and the number of studies with an outcome."""
    outcomes = defaultdict(list)
    for seed in range(studies):
        for name, outcome in case(counts, seed):
            outcomes[name] += [] if outcome is None else [outcome]
    return {name: (np.mean(found or np.nan), len(found)) for name, found in outcomes.items()}


def authors_counts(path):
    return with_order(with_ids(pl.read_parquet(path), KINDS["fact"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="by default all")
    parser.add_argument("--counts", help="a table of real counts; by default generated ones")
    parser.add_argument("--studies", type=int)
    arguments = parser.parse_args()
    counts = authors_counts(arguments.counts) if arguments.counts else lama_like_counts()
    counts = counts.drop("subject")
    for case, studies in CASES.items():
        if case.__name__ in arguments.cases or not arguments.cases:
            studies = arguments.studies or studies
            for name, (rate, found) in rates(case, counts, studies).items():
                print(f"{name}: {rate:.1%} of {found} estimates in {studies} studies", flush=True)
