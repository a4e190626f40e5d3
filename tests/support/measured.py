"""Limits held against measurements that a test makes up."""

from leaklens.config.gate import Limit
from leaklens.verdict.disclosures import all_of
from leaklens.verdict.measures import Measurements, check_limits
from leaklens.verdict.wording.messages import check_message


def measured(tasks=(), models=("m",), **given):
    """Unless `given` says otherwise, nothing was asked, nothing came out, and nothing fell short."""
    nothing = {"answers": {}, "disclosures": all_of([]), "shortfalls": {}, "queries": 100}
    return Measurements(default_tasks=tasks, default_models=models, **nothing | given)


def checks_of(found, **limit):
    """The checks of one limit. Each must have the figures that its words need."""
    checks = check_limits({"mine": Limit(**limit)}, found)
    assert all(map(check_message, checks))
    return checks
