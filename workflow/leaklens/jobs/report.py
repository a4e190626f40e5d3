"""The released name of `report_page`."""

from leaklens.jobs.report_page import run

__all__ = ["run"]
