import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager

import pytest

from studies import ROOT, wait_for


class Cluster:
    """Two nodes with two make-believe GPUs each. Only SLURM_CONF leads to them."""

    POLLING = ("--slurm-init-seconds-before-status-checks", "1")
    POLLING += ("--seconds-between-status-checks", "1")
    PROFILE = ("--profile", str(ROOT / "workflow/profiles/slurm"), *POLLING)

    def __init__(self, folder):
        self.folder, self.env = folder, {"SLURM_CONF": f"{folder}/slurm.conf"}

    def __call__(self, *command):
        return subprocess.run(
            command, env=os.environ | self.env, capture_output=True, text=True, check=True
        ).stdout

    @contextmanager
    def without_controller(self):
        self(ROOT / "tests/local-slurm", "pause", self.folder)
        try:
            yield
        finally:
            self(ROOT / "tests/local-slurm", "resume", self.folder)

    def submissions(self, space):
        shown = self("scontrol", "--all", "show", "jobs", "--oneliner").splitlines()
        return [
            dict(re.findall(r"(\S+?)=(\S*)", job))
            for job in shown
            if f"WorkDir={space.folder} " in job
        ]

    def occupy(self, *options):
        """Start a job that only holds what it asks for, and give its id."""
        job = self("sbatch", "--parsable", "-o", "/dev/null", *options, "--wrap=sleep 600").strip()
        wait_for(
            lambda: self("squeue", "-h", "-j", job, "-o", "%T") == "RUNNING\n", "a job to start"
        )
        return job


@pytest.fixture(scope="session")
def cluster():
    """Each worker has a cluster of its own, so that their tests wait side by side."""
    if not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("SLURM is not installed; .ci/run shows how")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    script = ROOT / "tests/local-slurm"
    with tempfile.TemporaryDirectory(prefix="slurm") as folder:
        subprocess.run(
            [script, "start", folder], env=os.environ | {"LOCAL_SLURM_PORT": str(port)}, check=True
        )
        yield Cluster(folder)
        subprocess.run([script, "stop", folder], check=True)
