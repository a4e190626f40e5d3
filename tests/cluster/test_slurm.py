"""A small study through `sbatch`, on a real SLURM with one node and two make-believe GPUs."""

import os
import re
import shutil
import socket
import subprocess
import tempfile

import pytest

from studies import ROOT, Workspace, fact_study, published_bytes, rows_in_checkpoint, wait_for

pytestmark = pytest.mark.xdist_group("slurm")

PROFILE = (
    *("--profile", str(ROOT / "workflow/profiles/slurm")),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
)


@pytest.fixture(scope="module")
def cluster():
    """The environment in which SLURM's commands find the cluster."""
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
        yield {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{os.environ['PATH']}"}
        subprocess.run([script, "stop", folder], check=True)


def slurm(cluster, *command):
    return subprocess.run(
        command, env=os.environ | cluster, capture_output=True, text=True, check=True
    ).stdout


def submissions(cluster, space):
    shown = slurm(cluster, "scontrol", "show", "jobs", "--oneliner").splitlines()
    return [
        dict(re.findall(r"(\S+?)=(\S*)", job)) for job in shown if f"WorkDir={space.folder} " in job
    ]


def test_jobs_go_where_they_belong_and_equal_a_local_run(cluster, tmp_path):
    space = fact_study(Workspace(tmp_path))
    (tmp_path / "site.yaml").write_text("account: lab\ngpu_model: fake\n")
    space.config["site"] = "site.yaml"
    space.config["models"]["wide"] = {"path": "tiny", "gpus": 2, "mem_mb": 3000, "minutes": 7}
    targets = ("counts", "scores", "results/tables/accuracy.csv")
    ran = space.run(*targets, *PROFILE, env=cluster | {"HF_HUB_OFFLINE": "1"}, cores=2)

    jobs = submissions(cluster, space)
    assert sorted(
        (job["Partition"], job.get("TresPerJob", "").rpartition("gpu:")[2]) for job in jobs
    ) == [
        ("cpu", ""),  # Both shards.
        ("gpu", "fake:1"),
        ("gpu", "fake:2"),
    ], ran.output
    (wide,) = (job for job in jobs if job.get("TresPerJob", "").endswith(":2"))
    assert (wide["NumTasks"], wide["TimeLimit"], wide["Account"]) == ("1", "00:07:00", "lab")
    assert "mem=3000M" in wide["TRES"]

    (record,) = space.results.glob("work/provenance/work/generate/facts/wide/born/*.json")
    assert f'"slurm_job_id": "{wide["JobId"]}"' in record.read_text()
    (log,) = space.results.glob("logs/generate/facts/wide/born/*.log")
    assert len(re.findall("WARNING.*CUDA", log.read_text())) == 1

    on_slurm = published_bytes(space.results)
    space.config["results"] = "local"
    assert "CUDA" not in space.run("counts", "scores", "local/tables/accuracy.csv").output
    assert published_bytes(space.results) == on_slurm


def test_a_requeued_job_goes_on_and_a_killed_one_comes_back_with_more(cluster, tmp_path):
    space = fact_study(Workspace(tmp_path))
    space.write_table(
        "facts.csv", ["subject", "object"], [(f"Ada {i}", "London") for i in range(40)]
    )
    (tmp_path / "site.yaml").write_text("gpu_request: gres\n")
    space.config["site"] = "site.yaml"
    space.config["models"]["tiny"] |= {"batch_size": 1, "mem_mb": 2000}

    def done():
        return rows_in_checkpoint(space, "generate")

    def state():
        return submissions(cluster, space)[0]["JobState"]

    env = os.environ | cluster | {"LEAKLENS_CHECKPOINT_SECONDS": "0"}
    output = tmp_path / "output.txt"
    with (
        output.open("w") as file,
        subprocess.Popen(
            space.command("scores", *PROFILE), cwd=tmp_path, env=env, stdout=file, stderr=file
        ) as snakemake,
    ):
        try:
            wait_for(done, "a checkpoint")
            first = submissions(cluster, space)[0]["JobId"]
            slurm(cluster, "scontrol", "requeue", first)
            wait_for(lambda: state() == "PENDING", "the job to be queued again")
            stopped = done()
            slurm(cluster, "scontrol", "update", f"job={first}", "StartTime=now")
            wait_for(lambda: done() > stopped, "the requeued job to go on")
            slurm(cluster, "scancel", "--signal=KILL", first)
            assert snakemake.wait(300) == 0, output.read_text()
        finally:
            snakemake.kill()

    jobs = submissions(cluster, space)
    assert [(job["Restarts"], re.search(r"mem=\w+", job["TRES"])[0]) for job in jobs] == [
        ("1", "mem=2000M"),
        ("0", "mem=4000M"),
    ]
    assert all(job["TresPerNode"].endswith("gpu:1") for job in jobs)
    (log,) = space.results.glob("logs/generate/facts/tiny/born/*.log")
    assert "Resuming" in log.read_text()
    interrupted = published_bytes(space.results)
    space.config["results"] = "local"
    space.run("scores")
    assert published_bytes(space.results) == interrupted
