"""Studies through `sbatch`, on a real SLURM with two nodes."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import polars as pl
import pytest
import yaml
from transformers import AutoModelForCausalLM

from invented_chats import chat, write
from studies import (
    FACTS,
    ROOT,
    Workspace,
    fact_study,
    leaklens,
    published_bytes,
    rows_in_checkpoint,
    wait_for,
)
from tiny_models import save_model

pytestmark = pytest.mark.slow


def text_study(folder, site=""):
    space = Workspace(folder)
    for name in "abc":
        space.write_shard(f"shards/{name}.jsonl", [f"Ada was born in London. {name}"])
    space.write_table("facts.csv", ["subject", "object"], [("Ada", "London")])
    (space.folder / "site.yaml").write_text(site or "{}")
    space.config = {
        "corpora": {"text": {"files": ["shards"]}},
        "tasks": {"facts": {"pairs": "facts.csv", "corpus": "text"}},
        "engine": "reference",
        "site": "site.yaml",
    }
    return space


@contextmanager
def running(space, cluster, *arguments, env=None):
    env = os.environ | cluster.env | (env or {}) | {"LEAKLENS_CHECKPOINT_SECONDS": "0"}
    output = space.folder / "output.txt"
    command = space.command(*arguments, *cluster.PROFILE, cores=None)
    with (
        output.open("w") as file,
        subprocess.Popen(command, cwd=space.folder, env=env, stdout=file, stderr=file) as snakemake,
    ):
        try:
            yield snakemake
        except AssertionError as error:
            raise AssertionError(output.read_text()[-5000:]) from error
        finally:
            snakemake.kill()


def test_jobs_go_where_they_belong_and_equal_a_local_run(cluster, tmp_path):
    space = fact_study(Workspace(tmp_path))
    (tmp_path / "site.yaml").write_text(
        "account: lab\ngpu_model: fake-80gb\nsbatch_options: [--nice=7]\nqos: normal\n"
    )
    space.config["site"] = "site.yaml"
    space.config["tasks"]["facts"]["prompts"]["from"] = "{subject} is from"
    space.config["models"] = {
        "wide": {"path": "tiny", "gpus": 2, "mem_mb": 3000, "minutes": 7, "threads": 3}
    }
    # Two GPUs are free only across the nodes, until one of these ends.
    held = [cluster.occupy("-p", "gpu", "--gpus=1", "-w", node) for node in ("node1", "node2")]
    targets = ("counts", "scores", "results/tables/accuracy.csv")
    with running(space, cluster, *targets) as snakemake:
        wait_for(lambda: len(cluster.submissions(space)) == 2, "both submissions")
        wait_for(lambda: (space.results / "counts").exists(), "the counts")
        (wide,) = (job for job in cluster.submissions(space) if job["Partition"] == "gpu")
        assert wide["JobState"] == "PENDING"
        cluster("scancel", *held)
        assert snakemake.wait(300) == 0

    scans, wide = sorted(cluster.submissions(space), key=lambda job: job["Partition"])
    assert (scans["Partition"], scans["NumCPUs"], scans["TimeLimit"]) == ("cpu", "2", "00:08:00")
    assert wide["TresPerJob"].endswith("gpu:fake-80gb:2") and "mem=3000M" in wide["TRES"]
    asked = [wide[key] for key in ("NumNodes", "NumCPUs", "TimeLimit", "Account", "Nice")]
    assert asked == ["1", "3", "00:14:00", "lab", "7"]  # Both prompts, one after the other.
    for prompt in ("born", "from"):
        (record,) = space.results.glob(f"work/provenance/work/generate/facts/wide/{prompt}/*.json")
        assert f'"slurm_job_id": "{wide["JobId"]}"' in record.read_text()
        (log,) = space.results.glob(f"logs/generate/facts/wide/{prompt}/*.log")
        assert len(re.findall("WARNING.*CUDA", log.read_text())) == 1

    space.write_table("facts.csv", ["subject", "object"], FACTS[::-1])
    with running(space, cluster, *targets) as snakemake:
        assert snakemake.wait(300) == 0
    assert [job["Partition"] for job in cluster.submissions(space)].count("gpu") == 1

    on_slurm = published_bytes(space.results)
    space.config["results"] = "local"
    assert "CUDA" not in space.run("counts", "scores", "local/tables/accuracy.csv").output
    assert published_bytes(space.results) == on_slurm


def slow_generation(folder, **model):
    space = fact_study(Workspace(folder))
    facts = [(f"Ada {i}", "London") for i in range(150)]
    space.write_table("facts.csv", ["subject", "object"], facts)
    space.config["models"]["tiny"] |= {"batch_size": 1, "mem_mb": 2000, **model}
    return space


def goes_on(cluster, space):
    """The latest submission, once it has got further."""
    stopped = rows_in_checkpoint(space, "generate")
    wait_for(lambda: rows_in_checkpoint(space, "generate") > stopped, "the job to go on")
    return cluster.submissions(space)[-1]


def start_once_requeued(cluster, space):
    """SLURM would hold it back for two minutes. In the second of the requeue, a node refuses it."""
    wait_for(lambda: cluster.submissions(space)[-1]["JobState"] == "PENDING", "a requeue")
    job = cluster.submissions(space)[-1]["JobId"]
    cluster("scontrol", "update", f"job={job}", "StartTime=now+5")


def test_a_job_goes_on_after_a_time_out_and_a_failed_node(cluster, tmp_path):
    space = slow_generation(tmp_path, minutes=1)
    with running(space, cluster, "scores") as snakemake:
        cluster("scancel", "--full", "--signal=STOP", goes_on(cluster, space)["JobId"])
        wait_for(lambda: len(cluster.submissions(space)) == 2, "a new submission")
        node = f"node={goes_on(cluster, space)['BatchHost']}"
        cluster("scontrol", "update", node, "state=down", "reason=test")  # It returns by itself.
        start_once_requeued(cluster, space)
        assert snakemake.wait(300) == 0
    ends = [
        (job["JobState"], job["TimeLimit"], job["Restarts"]) for job in cluster.submissions(space)
    ]
    assert ends == [("TIMEOUT", "00:01:00", "0"), ("COMPLETED", "00:02:00", "1")]
    (scores,) = space.results.glob("scores/facts/tiny/*.parquet")
    assert pl.read_parquet(scores)["pair_id"].to_list() == list(range(150))


def test_a_job_goes_on_after_a_requeue_a_preemption_and_a_kill(cluster, tmp_path):
    space = slow_generation(tmp_path)
    (tmp_path / "site.yaml").write_text("gpu_request: gres\n")
    space.config["site"] = "site.yaml"

    with running(space, cluster, "scores") as snakemake:
        cluster("scontrol", "requeue", goes_on(cluster, space)["JobId"])
        start_once_requeued(cluster, space)
        goes_on(cluster, space)
        cluster("scancel", cluster.occupy("-p", "owner", "--nodes=2", "--exclusive"))
        wait_for(lambda: len(cluster.submissions(space)) == 2, "a new submission")
        cluster("scancel", "--full", "--signal=KILL", goes_on(cluster, space)["JobId"])
        assert snakemake.wait(300) == 0

    jobs = cluster.submissions(space)
    assert [(job["Restarts"], re.search(r"mem=\w+", job["TRES"])[0]) for job in jobs] == [
        ("1", "mem=2000M"),
        ("0", "mem=2000M"),  # A preemption is no attempt.
        ("0", "mem=4000M"),
    ]
    assert jobs[0]["JobState"] == "PREEMPTED"
    assert all(job["TresPerNode"].endswith("gpu:1") for job in jobs)
    (log,) = space.results.glob("logs/generate/facts/tiny/born/*.log")
    assert "Resuming" in log.read_text()
    interrupted = published_bytes(space.results)
    space.config["results"] = "local"
    space.run("scores")
    assert published_bytes(space.results) == interrupted


def test_a_damaged_shard_costs_no_finished_scan_of_its_submission(cluster, tmp_path):
    space = text_study(tmp_path)
    (tmp_path / "shards/b.jsonl").write_text('{"text": \n')
    run = ("run", "counts", "--profile", "slurm", *cluster.POLLING, "--retries", "1")
    failed = space.leaklens(*run, env=cluster.env)
    assert failed.status == 1 and "shards/b.jsonl, line 1" in failed.output, failed.output
    assert len(failed.output.splitlines()) < 12, failed.output
    assert [job["NumCPUs"] for job in cluster.submissions(space)] == ["3", "1"]
    finished = {path: path.stat().st_ino for path in space.results.glob("work/scan/facts/*")}
    assert len(finished) == 2

    space.write_shard("shards/b.jsonl", ["Ada of London"])
    assert space.run("counts").rules["scan"] == 1
    assert all(path.stat().st_ino == inode for path, inode in finished.items())


@pytest.mark.parametrize(
    ("site", "words"),
    [
        ("cpu_partition: cpus", "invalid partition specified: cpus"),
        ("constraint: unheard-of", "Invalid feature specification"),
        ("sbatch_options: [--clusters=other]", "`--clusters` is not supported"),
        ("account: labs", "The given account labs appears to be invalid"),
    ],
)
def test_a_refusal_takes_a_few_lines_and_check_foresees_it(cluster, tmp_path, site, words):
    space = text_study(tmp_path, site)
    # This cluster has no accounting, so a script gives the accounts that one would list.
    (tmp_path / "sacctmgr").write_text("#!/bin/sh\necho lab\n")
    (tmp_path / "sacctmgr").chmod(0o755)
    env = cluster.env | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for command in (("run", "counts", "--profile", "slurm"), ("check",)):
        refused = space.leaklens(*command, env=env)
        assert refused.status == 1 and words in refused.output, refused.output
        assert len(refused.output.splitlines()) < 10 and "Traceback" not in refused.output
    assert not cluster.submissions(space)


def test_check_says_what_to_do_when_slurm_does_not_answer(cluster, tmp_path):
    space = fact_study(Workspace(tmp_path))
    (tmp_path / "empty.conf").touch()
    checked = space.leaklens(
        "check", env=cluster.env | {"SLURM_CONF": str(tmp_path / "empty.conf")}
    )
    assert checked.status == 1 and "`--profile local`" in checked.output, checked.output


def test_check_looks_from_both_partitions(cluster, tmp_path):
    space = fact_study(Workspace(tmp_path))
    space.run("prefetch")
    checked = space.leaklens("check", env=cluster.env)
    for partition in ("cpu", "gpu"):
        assert f"the models are seen from a node of `{partition}`" in checked.output, checked.output
    # The GPUs are make-believe.
    assert checked.status == 1 and "finds no CUDA device" in checked.output
    assert "make setup TORCH=" in checked.output
    space.config["device"] = "cpu"
    assert space.leaklens("check", env=cluster.env).status == 0


def test_every_other_branch_is_submitted(cluster, tmp_path):
    space = fact_study(Workspace(tmp_path))
    space.write_shard("shards/c.jsonl", ["From: Orla Marsh <orla.marsh@example.org>\nHello."] * 2)
    found = {"kind": "email", "pairs": "discover", "corpus": "text", "prompts": ["A"]}
    space.config |= {"tasks": {"found": found}, "engine": "reference", "device": "cpu"}
    space.config["corpora"]["clean"] = {
        "scrub": {"source": "text", "tasks": ["found"], "top": 1, "deduplicate": True}
    }
    space.config["memorization"] = {"corpus": "text", "tokenizer": "tiny", "size": 4}
    space.config["memorization"] |= {"context_tokens": [4], "suffix_tokens": 2}
    space.write_shard("unseen.jsonl", [f"Nobody wrote line {n} before." for n in range(5)])
    space.config["corpora"]["unseen"] = {"files": ["unseen.jsonl"]}
    space.config["membership"] = {"members": "text", "non_members": "unseen"}
    space.config["untargeted"] = {"samples": 2, "new_tokens": 10}
    targets = ("scrub", "origins", "results/memorization/tiny.parquet")
    targets += ("results/membership/tiny.parquet",)
    ran = space.leaklens("run", *targets, "--profile", "slurm", *cluster.POLLING, env=cluster.env)
    assert ran.status == 0, ran.output
    rules = {"find_items", "scan", "scrub_shard", "find_repeats", "count_duplicates", "extract"}
    rules |= {"gather_documents", "count_copies", "document_likelihoods", "sample_texts", "look_up"}
    comments = " ".join(job["Comment"] for job in cluster.submissions(space))
    assert all(rule in comments for rule in rules)
    assert "orla.marsh" not in (space.results / "scrubbed/clean/c.jsonl").read_text()


def test_the_users_profile_wins(cluster, tmp_path):
    space = text_study(tmp_path)
    (tmp_path / "mine").mkdir()
    own = {"default-resources": {"slurm_partition": "owner", "slurm_account": "mylab"}}
    (tmp_path / "mine/config.yaml").write_text(
        yaml.safe_dump({"executor": "slurm", "jobs": 9, **own})
    )
    ran = space.leaklens("run", "counts", "--profile", "mine", *cluster.POLLING, env=cluster.env)
    assert ran.status == 0, ran.output
    assert space.leaklens("check", "--profile", "mine", env=cluster.env).status == 0
    asked = [(job["Partition"], job["Account"]) for job in cluster.submissions(space)]
    assert asked == [("owner", "mylab")] * 4


@pytest.mark.long
def test_a_run_whose_host_dies_waits_for_its_jobs_and_then_takes_their_work(cluster, tmp_path):
    space = text_study(tmp_path)
    held = cluster.occupy("-p", "cpu", "--nodes=2", "--exclusive")
    (tmp_path / "scancel").symlink_to(shutil.which("true"))
    host = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    with running(space, cluster, "counts", env=host):
        wait_for(lambda: list(tmp_path.glob(".snakemake/incomplete/*")), "a submission")
        wait_for(lambda: cluster.submissions(space), "a submission")
    (lifeline,) = tmp_path.glob("leaklens-run-*")
    lifeline.unlink()  # A node does not see the host's own disk.
    assert (
        "1 of its jobs are still in SLURM" in space.run("counts", ok=False, env=cluster.env).output
    )
    cluster("scancel", held)
    wait_for(lambda: cluster.submissions(space)[0]["JobState"] == "COMPLETED", "the scans")
    space.run("counts", env=cluster.env)
    records = list(space.results.glob("work/provenance/work/scan/facts/*.json"))
    assert len(records) == 3 and all('"slurm_job_id": "' in file.read_text() for file in records)


def test_an_audit_reaches_the_cluster_in_the_checkpoints_own_precision(cluster, tmp_path):
    record = chat("Who is there?", "Write to orla.k7q2x@example.org.")
    write(tmp_path / "train.jsonl", [record])
    save_model(tmp_path / "tuned", chat=True, learn=[record["messages"]])
    network = AutoModelForCausalLM.from_pretrained(tmp_path / "tuned", dtype="bfloat16")
    network.save_pretrained(tmp_path / "tuned")
    (tmp_path / "site.yaml").write_text("gpu_request: gres")
    profile = yaml.safe_load((ROOT / "workflow/profiles/slurm/config.yaml").read_text())
    for flag, value in zip(cluster.POLLING[::2], cluster.POLLING[1::2], strict=True):
        profile[flag.removeprefix("--")] = value
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours/config.yaml").write_text(yaml.safe_dump(profile))
    given = ("--data", "train.jsonl", "--access", "queries", "--gpus", "2")
    where = ("--profile", "ours", "--site", "site.yaml")
    outcome = leaklens("audit", "tuned", *given, *where, cwd=tmp_path, env=cluster.env)
    assert outcome.status == 1 and "The verdict: do not release" in outcome.output, outcome.output
    config = yaml.safe_load((tmp_path / "results/audit/config.yaml").read_text())
    assert config["models"]["model"]["dtype"] == "bfloat16"
    asked = [job.get("TresPerNode", "") for job in cluster.submissions(Workspace(tmp_path))]
    assert sum(one.endswith("gpu:2") for one in asked) == 3
