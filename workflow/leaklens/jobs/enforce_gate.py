"""The released name of `gate`."""

from leaklens.jobs.gate import run

__all__ = ["run"]
