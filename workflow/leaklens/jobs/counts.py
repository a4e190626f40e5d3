"""The released name of `merge_counts`."""

from leaklens.jobs.merge_counts import run

__all__ = ["run"]
