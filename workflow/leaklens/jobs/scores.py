"""The released name of `score`."""

from leaklens.jobs.score import run

__all__ = ["run"]
