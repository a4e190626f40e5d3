"""A small study in the conda environments that Snakemake builds from envs/."""

import os
import shutil

import pytest

from studies import Workspace, fact_study, published_bytes


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="conda is not installed")
def test_a_study_runs_in_its_conda_environments(tmp_path):
    space = fact_study(Workspace(tmp_path))
    prefix = os.environ.get("SNAKEMAKE_CONDA_PREFIX", str(tmp_path / "environments"))
    ran = space.run("counts", "scores", "--sdm", "conda", "--conda-prefix", prefix, "-p", cores=2)
    assert "Activating conda environment" in ran.output and "Shell command: python " in ran.output
    in_conda = published_bytes(space.results)
    space.config["results"] = "second"
    space.run("counts", "scores", cores=2)
    assert published_bytes(space.results) == in_conda
