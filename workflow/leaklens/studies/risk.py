"""Pairs ranked by their chance of leaking, from what the corpus holds of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from leaklens.base.uncertainty import IDS, Floats, by_group, codes, expit
from leaklens.studies.statistics.estimates import ESTIMATED, Flags, NotEstimable, need_answers
from leaklens.studies.statistics.logistic import AES, LABEL_COUNTS
from leaklens.studies.statistics.newton import newton
from leaklens.studies.statistics.predictors import FOLDS, auc, folds_by_object

_FEATURES = {
    "intercept": pl.repeat(1.0, pl.len()),
    **AES,
    **LABEL_COUNTS,
    "verbatim": pl.col("verbatim_in_corpus").fill_null(False),
}
_BIN_EDGES = (0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8)
QUALITY = {
    **dict.fromkeys(("pairs", "recovered"), int),
    **dict.fromkeys(("auc", "brier", "brier_of_base_rate", "calibration_error"), float),
    "status": str,
}
RELIABILITY = {
    **dict.fromkeys(("pairs", "recovered"), int),
    **dict.fromkeys(("predicted", "observed", "low", "high"), float),
}


@dataclass(frozen=True)
class Calibration:
    """The fit that turns a pair's counts into its chance of leaking, and how good it is."""

    coefficients: Floats | None
    quality: pl.DataFrame
    """One row on the probabilities of held-out pairs."""
    reliability: pl.DataFrame
    """Those pairs in bins of predicted probability, each with the share that was recovered."""

    @property
    def tells_nothing(self) -> bool:
        """Whether giving every pair the base rate would predict at least as well."""
        return bool((self.quality["brier"] >= self.quality["brier_of_base_rate"]).any())


def recovered_pairs(scores: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Whether any of one model's prompts got each pair right without holding the answer."""
    leaked = pl.col("correct") & ~pl.col("answer_in_prompt")
    pair = pl.selectors.by_name("pair_id", *IDS, require_all=False)
    answers = pl.concat(frame.select(pair, recovered=leaked) for frame in scores)
    return answers.group_by(pair).agg(pl.col("recovered").any()).sort("pair_id")


def calibrate(audited: pl.DataFrame, seed: int) -> Calibration:
    """Fit the chance of recovery to the counts, and judge that fit on pairs held out.

    `audited` has the counts of each pair, and `recovered`.
    """
    recovered, features = audited["recovered"].to_numpy(), _features(audited)
    quality: dict[str, object] = {"pairs": len(audited), "recovered": int(recovered.sum())}
    held_out, base_rate = np.zeros(len(audited)), np.zeros(len(audited))
    try:
        need_answers(recovered, codes(audited["object"]))
        folds = folds_by_object(audited, seed)
        for fold in range(FOLDS):
            out = folds == fold
            held_out[out] = expit(features[out] @ _fit(features[~out], recovered[~out]))
            base_rate[out] = recovered[~out].mean()
        coefficients = _fit(features, recovered)
        quality["auc"] = auc(held_out, recovered, folds).value
    except NotEstimable as reason:
        return uncalibrated(reason.status, **quality)
    bins = _reliability(held_out, audited)
    misses = (bins["predicted"] - bins["observed"]).abs().to_numpy()
    quality |= {
        "brier": float(np.mean((held_out - recovered) ** 2)),
        "brier_of_base_rate": float(np.mean((base_rate - recovered) ** 2)),
        "calibration_error": float(np.average(misses, weights=bins["pairs"].to_numpy())),
        "status": ESTIMATED,
    }
    return Calibration(coefficients, pl.DataFrame([quality], schema=QUALITY), bins)


def uncalibrated(status: str, **known: object) -> Calibration:
    """Return a calibration without a fit. `status` says why, and `known` fills its quality."""
    quality = pl.DataFrame([{**known, "status": status}], schema=QUALITY)
    return Calibration(None, quality, pl.DataFrame(schema=RELIABILITY))


def rank_pairs(counts: pl.DataFrame, calibration: Calibration) -> pl.DataFrame:
    """Return the pairs with their `probability` and `rank`, the likeliest leak first.

    Without a calibration there is no probability, and AES decides.
    """
    probability, basis = pl.repeat(None, len(counts), dtype=pl.Float64, eager=True), "aes"
    if calibration.coefficients is not None:
        # Rounded, so that the order does not hang on the machine's arithmetic.
        chances = pl.Series(expit(_features(counts) @ calibration.coefficients))
        probability, basis = chances.round_sig_figs(4), "probability"
    return (
        counts.with_columns(probability=probability, ranked_by=pl.lit(basis))
        .sort("probability", "aes", "pair_id", descending=[True, True, False])
        .with_columns(rank=pl.int_range(1, pl.len() + 1))
    )


def _features(counts: pl.DataFrame) -> Floats:
    return counts.select(**_FEATURES).cast(pl.Float64).to_numpy()


def _fit(features: Floats, recovered: Flags) -> Floats:
    """Return the coefficients of a logistic regression.

    Half a success and half a failure are added for each coefficient, which keeps them all
    finite: no pair is certain to leak, or certain not to, on the strength of one audit.
    """
    prior = np.eye(features.shape[1])
    outcomes = np.concatenate([recovered, np.full(len(prior), 0.5)])
    return newton(np.vstack([features, prior]), outcomes, np.zeros(len(prior))).params


def _reliability(predicted: Floats, audited: pl.DataFrame) -> pl.DataFrame:
    binned = audited.with_columns(bin=np.digitize(predicted, _BIN_EDGES), predicted=predicted)
    return (
        binned.group_by("bin")
        .agg(pl.len().alias("pairs"), pl.col("recovered").sum(), pl.col("predicted").mean())
        .join(by_group(binned, ["bin"], "recovered").rename({"value": "observed"}), on="bin")
        .sort("bin")
        .select(*RELIABILITY)
        .cast(pl.Schema(RELIABILITY))
    )
