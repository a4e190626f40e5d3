"""How often the 95% intervals hold the true value: PYTHONPATH=tests python -m statistics_coverage"""

import time

import polars as pl
from polars import col

from leaklens.statistics.plateau import plateau
from leaklens.statistics.regression import regression
from leaklens.statistics.tables import statistics_of
from leaklens.statistics.weights import distance_weights
from simulated_answers import AES, answer, log10, simulate_counts

STUDIES, PAIRS = 100, 3000
LOG_AES = log10(col("aes"), -1)
STRAIGHT, BENT = -2 + 2 * LOG_AES, -2 + 2 * LOG_AES.clip(upper_bound=1)
CASES = {
    "slope on log AES": (regression, STRAIGHT, "log10_aes", 2),
    "weight of 21-50": (lambda pairs: distance_weights(pairs, AES), STRAIGHT, "21-50", 0.25),
    "position of a plateau": (plateau, BENT, "position", 10),
    "plateau where there is none": (plateau, STRAIGHT, "position", float("inf")),
}

if __name__ == "__main__":
    studies = [simulate_counts(PAIRS, seed=seed) for seed in range(STUDIES)]
    for name, (analysis, log_odds, term, truth) in CASES.items():
        tables = [analysis(answer(counts, log_odds, seed)) for seed, counts in enumerate(studies)]
        found = pl.concat(tables).filter(term=term).drop_nulls("estimate")
        held = len(found.filter(col("low") <= truth, col("high") >= truth))
        print(
            f"{name}: estimated in {len(found)} of {STUDIES}, and {held} intervals hold the truth"
        )

    counts = simulate_counts(31_161, relations=38)
    models = {str(size): answer(counts, BENT + size / 4, size) for size in range(5)}
    started = time.process_time()
    list(statistics_of(models, {name: 10 ** int(name) for name in models}, AES, seed=0))
    print(f"31,161 pairs, 38 relations, five models: {time.process_time() - started:.0f} s of CPU")
