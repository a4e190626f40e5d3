"""The release gate's verdict."""

from collections.abc import Iterator

import polars as pl

from leaklens.report.findings.finding import Finding
from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, named

_MOST_CHECKS = 8


def gate_findings(results: Results) -> Iterator[Finding]:
    checks = results.table("tables/gate.csv")
    if checks is None or checks.is_empty():
        return
    title, limits = "Release gate", checks["limit"].unique(maintain_order=True)
    failed = checks.filter(pl.col("verdict") != "passed")
    if failed.is_empty():
        lead = f"The gate passes: {_are(limits)} kept."
        scope = f"That is {counted(len(checks), 'check')}, of this study's pairs and prompts alone."
        cautions = checks.get_column("caution", default=pl.Series([])).drop_nulls().unique().sort()
        yield Finding(title, "mitigations", lead, [*cautions, scope], verdict="passed")
        return
    reasons = []
    for verdict in failed["verdict"].unique().sort():
        if len(names := failed.filter(verdict=verdict)["limit"].unique(maintain_order=True)):
            reasons.append(f"{_are(names)} {verdict}")
    sentences = list(map(_quoted, failed.head(_MOST_CHECKS).iter_rows(named=True)))
    sentences.append(f"{len(checks) - len(failed):,} of {counted(len(checks), 'check')} passed.")
    yield Finding(
        title, "mitigations", f"The gate fails: {listed(reasons)}.", sentences, verdict="failed"
    )


def _quoted(check: dict[str, str | None]) -> str:
    names = {key: check[key] for key in ("task", "model", "prompt") if check.get(key)}
    plain, quoted = (
        ", ".join(f"{key} {mark}{name}{mark}" for key, name in names.items()) for mark in ("", "`")
    )
    return str(check["message"]).replace(f"({plain})", f"({quoted})", 1)


def _are(limits: pl.Series) -> str:
    return (
        f"the limit {named(limits)} is" if len(limits) == 1 else f"the limits {named(limits)} are"
    )
