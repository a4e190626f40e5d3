"""A Snakemake logger that shows a line for each stage, in place of a block for each job."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from leaklens.base import WATCHED, fault_in
from leaklens.cli.stages import Job, Stage
from leaklens.pipeline import BUNDLE_PREFIX, Request, request_file

_RULE_WIDTH = 22
_FIRST_PLAIN_SECONDS, _MOST_PLAIN_SECONDS = 30, 900
# What follows from a job's failure, whose own message ends the run.
_ECHOES = re.compile(
    "CalledProcessError|Exiting because a job|At least one job did not|A Job preemption|"
    "Will exit after|Shutting down"
)
_LOCKED = (
    "Another run is at work on these results. Wait for it to end. If none is, run "
    "`leaklens run --unlock` first."
)


class LogHandler(LogHandlerBase):
    """Shows Snakemake's events as one line for each rule."""

    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    failed_commands: ClassVar[dict[str, str]] = {}
    """By the job's title."""
    interrupted: ClassVar[bool] = False
    had_bad_input: ClassVar[bool] = False
    """Whether planning ended in an `InputError`."""
    reword: ClassVar[Callable[[str], str]] = str
    """It fits a message to the command that the user has called."""

    @classmethod
    def interrupt(cls, *_: object) -> None:
        """Note a Ctrl-C, after which Snakemake reports each stopped job as failed."""
        cls.interrupted = True
        raise KeyboardInterrupt

    def __post_init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._stages: dict[str, Stage] = {}
        self._stage_of: dict[int, Stage] = {}
        self._said: set[str] = set()
        self._ended = threading.Event()
        threading.Thread(target=self._keep_up, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        """Take in one of Snakemake's events."""
        details = vars(record)
        match details.get("event"):
            case LogEvent.RUN_INFO if "stats" in details:
                self._stages = {rule: Stage(rule, jobs) for rule, jobs in details["stats"].items()}
            case LogEvent.JOB_INFO if request := request_file(details["shellcmd"] or ""):
                stage = self._stage_of[details["jobid"]] = self._stages[details["rule_name"]]
                stage.unit = "shard" if {"shard", "place"} & details["wildcards"].keys() else "job"
                if details["wildcards"].get("shard", "").startswith(BUNDLE_PREFIX):
                    stage.unit = "bundle"
                stage.jobs[details["jobid"]] = Job(request.name)
            case LogEvent.JOB_FINISHED if done := self._stage_of.get(details["job_id"]):
                done.jobs[details["job_id"]].accepted = True
                if done.is_over:
                    self._console.print(f"{done.rule:{_RULE_WIDTH}}{done.outcome()}", style="dim")
            case LogEvent.JOB_ERROR:
                if not self.interrupted:
                    self._note_failure(details)
            case _ if record.levelno >= logging.WARNING:
                self._say(record)
            case _ if record.getMessage().startswith("Creating conda environment"):
                self._console.print(record.getMessage())

    def close(self) -> None:
        """Stop the display."""
        self._ended.set()
        with self.lock:  # type: ignore[union-attr]
            self._live.stop()
        super().close()

    def _note_failure(self, details: dict[str, Any]) -> None:
        if file := request_file(command := details["shellcmd"] or ""):
            title = Request.model_validate_json(file.read_bytes()).title
            if len(self.failed_commands) < 4 and title not in self.failed_commands:
                self._console.print(f"{title} failed.", style="red")
            self.failed_commands[title] = command.rpartition("\n")[2]

    def _say(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if ours := re.search(r"InputError: (.*?)(?:\nWildcards:|\nTraceback:|$)", text, re.S):
            text, LogHandler.had_bad_input = LogHandler.reword(ours[1].strip()), True
        elif fault := fault_in(text):
            text = " ".join([*re.findall(r"\[Errno \d+\] [^:]*: '(.*?)'", text)[:1], fault])
        text = (
            _LOCKED if text.startswith("LockException") else text.removeprefix("WorkflowError:\n")
        )
        if not _ECHOES.search(text) and text not in self._said:
            self._said.add(text)
            self._console.print(text, style="red" if record.levelno > logging.WARNING else "yellow")

    def _keep_up(self) -> None:
        """Redraw the progress until the run ends.

        In a file, lines come ever more rarely, so that a run of days stays readable.
        """
        folder, pause = Path(os.environ[WATCHED]), _FIRST_PLAIN_SECONDS
        looked, next_line = time.monotonic(), time.monotonic() + pause
        while not self._ended.wait(0.5):
            with self.lock:  # type: ignore[union-attr]
                active = [stage for stage in self._stages.values() if stage.is_active]
                if self._ended.is_set():
                    return
                present = {path.name for path in folder.iterdir()}
                for stage in active:
                    stage.read_reports(folder, present, time.monotonic() - looked)
                looked = time.monotonic()
                if self._console.is_terminal and self._stages:
                    self._live.start()
                    self._live.update(_table(active), refresh=True)
                elif active and time.monotonic() >= next_line:
                    self._console.print("; ".join(f"{s.rule}: {s.progress()}" for s in active))
                    pause = min(round(1.5 * pause), _MOST_PLAIN_SECONDS)
                    next_line = time.monotonic() + pause


def _table(stages: list[Stage]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(width=_RULE_WIDTH - 1)
    for stage in stages:
        table.add_row(stage.rule, ProgressBar(1, stage.share, width=16), Text(stage.progress()))
    return table
