"""A controller that is away, jobs that are not listed, and limits, on a real SLURM."""

import os
import shutil
import signal

import pytest

from cluster.test_submissions import running, text_study
from studies import wait_for

pytestmark = pytest.mark.slow

POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)


def stand_ins(space, **scripts):
    """This cluster has no accounting, so scripts stand for it. `$REAL` is SLURM's own command."""
    (folder := space.folder / "bin").mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\nREAL={shutil.which(name)}\n{script}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def said(space):
    return (space.folder / "output.txt").read_text()


def ends(cluster, space):
    return [(job["JobState"], job["MinMemoryNode"]) for job in cluster.submissions(space)]


def test_a_run_outlasts_its_controller_and_a_second_run_leaves_it_alone(cluster, tmp_path):
    space = text_study(tmp_path, "cpu_partition: unseen")
    held = cluster.occupy("-p", "cpu", "--nodes=2", "--exclusive")
    with running(space, cluster, "counts") as snakemake:
        wait_for(lambda: cluster.submissions(space), "a submission")
        (note := space.results / "work/failures/running.txt").write_text("scan: It was killed")
        second = space.leaklens("run", "counts", env=cluster.env)
        assert second.status == 1 and "killed" not in second.output and note.exists()
        with cluster.without_controller():
            wait_for(lambda: "SLURM does not answer" in said(space), "a warning")
        cluster("scancel", held)
        assert snakemake.wait(120) == 0
    assert ends(cluster, space) == [("COMPLETED", "6000M")]


def test_a_job_that_is_no_longer_listed_is_judged_by_its_outputs(cluster, tmp_path):
    space = text_study(tmp_path)
    held = cluster.occupy("-p", "cpu", "--nodes=2", "--exclusive")
    env = stand_ins(space, squeue='$REAL "$@" | grep -E "PENDING|RUNNING" || true')
    with running(space, cluster, "counts", "--latency-wait=3", env=env) as snakemake:
        (first,) = wait_for(lambda: cluster.submissions(space), "a submission")
        cluster("scancel", first["JobId"], held)
        assert snakemake.wait(120) == 0
    assert [state for state, _ in ends(cluster, space)] == ["CANCELLED", "COMPLETED"]


def test_the_accounting_says_who_cancelled_a_job(cluster, tmp_path):
    space = text_study(tmp_path)
    held = cluster.occupy("-p", "cpu", "--nodes=2", "--exclusive")
    sacct = """grep -oP -- '--jobs=\\K\\d+' <<< "$*" | sed 's/$/|CANCELLED by 123/'"""
    env = cluster.env | stand_ins(space, squeue="true", sacct=sacct)
    run = ("run", "counts", "--profile", "slurm", *cluster.POLLING, "--retries", "0")
    failed = space.leaklens(*run, env=env)
    cluster("scancel", held, *(job["JobId"] for job in cluster.submissions(space)))
    assert failed.status == 1 and "It was cancelled" in failed.output, failed.output


def test_a_full_queue_costs_no_attempt(cluster, tmp_path):
    space = text_study(tmp_path)
    sbatch = f"""
    echo >> tries
    (( $(wc -l < tries) > 5 )) && exec $REAL "$@"
    printf '%s\\n' "sbatch: error: QOSMaxSubmitJobPerUserLimit" "{POLICY}" >&2; exit 1"""
    with running(space, cluster, "counts", env=stand_ins(space, sbatch=sbatch)) as snakemake:
        assert snakemake.wait(120) == 0
    assert ends(cluster, space) == [("COMPLETED", "6000M")]
    assert said(space).count("QOSMaxSubmitJobPerUserLimit") == 1


def test_a_submission_that_was_taken_without_an_answer_does_not_run_twice(cluster, tmp_path):
    space = text_study(tmp_path)
    held = cluster.occupy("-p", "cpu", "--nodes=2", "--exclusive")
    sbatch = """
    [[ $* == *--test-only* || -e tried ]] && exec $REAL "$@"
    $REAL "$@" > tried; echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1"""
    with running(space, cluster, "counts", env=stand_ins(space, sbatch=sbatch)) as snakemake:
        wait_for(lambda: ("CANCELLED", "6000M") in ends(cluster, space), "the first one's end")
        cluster("scancel", held)
        assert snakemake.wait(120) == 0
    assert ends(cluster, space) == [("CANCELLED", "6000M"), ("COMPLETED", "6000M")]


def test_a_limit_that_only_a_shared_submission_breaks_is_met_before_any(cluster, tmp_path):
    space = text_study(tmp_path)
    sbatch = f"""
    (( $(grep -oP -- '-t \\K\\d+' <<< "$*") <= 6 )) && exec $REAL "$@"
    printf '%s\\n' "sbatch: error: QOSMaxWallDurationPerJobLimit" "{POLICY}" >&2; exit 1"""
    env = cluster.env | stand_ins(space, sbatch=sbatch)
    run = ("run", "counts", "--profile", "slurm", *cluster.POLLING)
    refused = space.leaklens(*run, env=env)
    assert refused.status == 1 and "`max_minutes`" in refused.output, refused.output
    assert not cluster.submissions(space)
    (tmp_path / "site.yaml").write_text("max_minutes: 6")
    assert space.leaklens(*run, env=env).status == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["terminated", "killed"])
def test_a_held_job_is_named_and_ends_with_the_run(cluster, tmp_path, number):
    space = text_study(tmp_path, "sbatch_options: [--hold]")
    with running(space, cluster, "counts") as snakemake:
        wait_for(lambda: "JobHeld" in said(space), "the reason")
        assert f"scontrol release {cluster.submissions(space)[0]['JobId']}" in said(space)
        snakemake.send_signal(number)
        assert snakemake.wait(30) != 0
    wait_for(lambda: ends(cluster, space) == [("CANCELLED", "6000M")], "the job's end", 30)


@pytest.mark.parametrize(
    ("reason", "change", "back"),
    [
        ("PartitionTimeLimit", ["partition=unseen", "MaxTime=1"], ["MaxTime=UNLIMITED"]),
        ("ReqNodeNotAvail", ["node=node2", "state=drain", "reason=test"], ["state=resume"]),
        ("DependencyNeverSatisfied", [], []),
    ],
    ids=["limit", "node", "dependency"],
)
def test_a_job_that_can_never_start_fails_the_run(cluster, tmp_path, reason, change, back):
    held = cluster.occupy("-p", "cpu", "--nodes=2", "--exclusive")
    option = "--nodelist=node2" if change else f"--dependency=afterok:{held}"
    space = text_study(tmp_path, f"cpu_partition: unseen\nsbatch_options: ['{option}']")
    with running(space, cluster, "counts") as snakemake:
        wait_for(lambda: cluster.submissions(space), "a submission")
        if change:
            cluster("scontrol", "update", *change)
        cluster("scancel", held)
        try:
            assert snakemake.wait(90) == 1
        finally:
            if change:
                cluster("scontrol", "update", change[0], *back)
    assert f"can never start: {reason}" in said(space).rpartition("Failed: ")[2]
    assert ends(cluster, space) == [("CANCELLED", "6000M")]
