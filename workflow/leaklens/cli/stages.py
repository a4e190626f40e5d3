"""How far each rule of a run has come, from Snakemake's events and the jobs' own reports."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

_SHARE_FOR_A_GUESS = 0.02


@dataclass
class Job:
    """One started job, with its latest report of its progress."""

    report_name: str | None
    report: dict[str, Any] | None = None
    """None until the job has left SLURM's queue."""
    accepted: bool = False

    @property
    def finished(self) -> bool:
        """Whether it has ended well."""
        return self.accepted or (self.report or {}).get("state") == "finished"

    @property
    def share(self) -> float:
        """How much of its work is done, from 0 to 1."""
        report = self.report or {}
        return (
            1.0 if self.finished else min(report.get("done", 0) / (report.get("total") or 1), 1.0)
        )


@dataclass
class Stage:
    """The jobs of one rule in this run."""

    rule: str
    total: int
    unit: str = "job"
    jobs: dict[int, Job] = field(default_factory=dict)
    seconds: float = 0
    """For how long any of its jobs has been running, which leaves out the wait in a queue."""

    @property
    def is_over(self) -> bool:
        """Whether Snakemake has accepted all its jobs."""
        return sum(job.accepted for job in self.jobs.values()) == self.total

    @property
    def is_active(self) -> bool:
        """Whether one of its jobs is waiting or running."""
        return any(not job.accepted for job in self.jobs.values())

    @property
    def share(self) -> float:
        """How much of its work is done, from 0 to 1."""
        return sum(job.share for job in self.jobs.values()) / self.total

    def read_reports(self, folder: Path, present: set[str], seconds_passed: float) -> None:
        """Read the running jobs' reports, and add to the stage's time."""
        for job in self.jobs.values():
            if job.report_name in present and not job.finished:
                with suppress(OSError, ValueError):  # It may be half written.
                    job.report = json.loads((folder / str(job.report_name)).read_text())
        if any(job.report is not None and not job.finished for job in self.jobs.values()):
            self.seconds += seconds_passed

    def progress(self) -> str:
        """Say how far the stage has come, and how long the rest may take."""
        jobs = self.jobs.values()
        parts = [f"{sum(job.finished for job in jobs):,} of {self._counted()}"]
        running = [job.report for job in jobs if job.report is not None and not job.finished]
        if counting := [report for report in running if report.get("total")]:
            unit = counting[0]["unit"]
            done, total = (
                sum(report[key] for report in counting if report["unit"] == unit)
                for key in ("done", "total")
            )
            parts.append(f"at {done:,} of {total:,} {unit}")
        if not running and not all(job.finished for job in jobs):
            parts.append("waiting to start")
        elif self.seconds and _SHARE_FOR_A_GUESS <= self.share < 1:
            left = self.seconds * (1 - self.share) / self.share
            parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    def outcome(self) -> str:
        """Say how many jobs the stage had, and how long they took."""
        return f"{self._counted():>14}  {timedelta(seconds=round(self.seconds))}"

    def _counted(self) -> str:
        return f"{self.total:,} {self.unit}{'s' * (self.total != 1)}"
