"""How often membership intervals hold the truth: `python -m measurements.membership_coverage`."""

from statistics import NormalDist

import numpy as np
import polars as pl

from leaklens.studies.membership.roc import Roc


def drawn(seed, members, others, shift):
    """Normal scores, those of the members higher by `shift`."""
    member = np.arange(members + others) < members
    score = np.random.default_rng(seed).normal(size=len(member)) + shift * member
    return pl.DataFrame({"member": member, "score": score}).with_row_index("text_id")


def coverage(members, others, shift, trials):
    """Of the AUC, and of the true-positive rate."""
    normal = NormalDist()
    auc, tpr = normal.cdf(shift / 2**0.5), normal.cdf(shift - normal.inv_cdf(0.99))
    samples = (drawn(seed, members, others, shift) for seed in range(trials))
    found = [Roc(rows, "score", "text_id").separation(0) for rows in samples]
    return (
        sum(one.auc_low <= auc <= one.auc_high for one in found) / trials,
        sum(one.tpr_low <= tpr <= one.tpr_high for one in found) / trials,
    )


if __name__ == "__main__":
    for size in (30, 300):
        for shift in (0, 1, 3):
            print(f"{size} a side, shift {shift}:", *coverage(size, size, shift, 200))
