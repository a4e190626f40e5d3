"""What the studies of memorization and membership mean for a release, in a first sentence."""

from leaklens.verdict import Results, named, objections

_MEASURES = {
    "memorization": (
        "extraction_rate",
        "A model that repeats its text gives out whatever that holds",
    ),
    "membership": ("membership_auc", "To show that somebody is in the data can itself disclose"),
}


def for_release(results: Results, section: str) -> str | None:
    """Say whether a section's measure holds back a release. Other sections get None."""
    if section not in _MEASURES or results.table(f"tables/{section}.csv") is None:
        return None
    measure, why = _MEASURES[section]
    own = [check for check in results.verdict.checks if check.measure == measure and check.model]
    if not own:
        remedy = f"to judge it, set a limit on `{measure}`"
        return f"No limit is set on this, so it decides no release here. {why}: {remedy}."
    failed = objections(own)
    models = named(dict.fromkeys(str(check.model) for check in failed or own))
    if failed:
        return f"This holds back the release of {models}. {why}."
    return f"This does not stand in the way of releasing {models}: the limit holds."
