"""A study in an Apptainer image. LEAKLENS_TEST_IMAGE names one that envs/leaklens.def has built."""

import json
import os
import shutil

import pytest

from studies import ROOT, Workspace, fact_study, one_fact_to_count, published_bytes
from warm_python import COLD

IMAGE = os.environ.get("LEAKLENS_TEST_IMAGE")


def test_every_job_enters_the_image_and_a_missing_one_is_refused(tmp_path):
    one_fact_to_count(space := Workspace(tmp_path))
    planned = space.run("counts", "--sdm", "apptainer", "-n", "-p").output.splitlines()
    commands = [line for line in planned if "job.py" in line]
    assert len(commands) == 3 and all(" leaklens.sif python3 " in line for line in commands)
    assert all(f"--bind /{ROOT.parts[1]} " in line for line in commands)
    assert "apptainer" in space.run("counts", "--sdm", "apptainer", ok=False).output
    assert not list(space.results.glob("counts/*"))


@pytest.mark.slow
@pytest.mark.skipif(not (IMAGE and shutil.which("apptainer")), reason="no Apptainer image is named")
def test_a_study_runs_in_the_image(tmp_path):
    space = fact_study(Workspace(tmp_path))
    space.config["container"] = IMAGE
    space.run("--sdm", "apptainer", "--apptainer-args=--userns", cores=2, env=COLD)
    records = json.loads((space.results / "manifest.json").read_text())["outputs"].values()
    assert all("container" in record["packages"] for record in records)
    in_the_image = published_bytes(space.results)
    space.config["results"] = "second"
    space.run("counts", "scores", "tables", cores=2)
    assert published_bytes(space.results) == in_the_image
