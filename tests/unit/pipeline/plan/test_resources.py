import pytest
from snakemake.resources import Resource, Resources

from leaklens.config.site import Site
from leaklens.config.study import Config
from leaklens.pipeline.execution import cluster
from leaklens.pipeline.execution.cluster import parse_partitions
from leaklens.pipeline.execution.waiting import judged
from leaklens.pipeline.plan.job import Needs, Source
from leaklens.pipeline.plan.profile import from_profile
from leaklens.pipeline.plan.resources import Partition, gpus_for, resources_for, shared_resources
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_needs
from leaklens.pipeline.steps.models import model_needs


def needs_of(tmp_path, path, **model):
    config = Config(results=str(tmp_path), models={"m": {"path": path, **model}})
    return model_needs(Study(config), "m")


@pytest.mark.parametrize(
    ("path", "model", "gpus"),
    [
        ("EleutherAI/gpt-neo-125m", {}, 1),
        ("EleutherAI/gpt-neo-2.7B", {}, 1),
        ("EleutherAI/gpt-neox-20b", {}, 2),
        ("EleutherAI/gpt-neox-20b", {"dtype": "bfloat16"}, 1),
        ("lab/unnamed", {"billion_parameters": 70}, 5),
        ("lab/unnamed", {"gpus": 0}, 0),
    ],
)
def test_gpus_follow_from_the_size(tmp_path, path, model, gpus):
    assert needs_of(tmp_path, path, **model).gpus == gpus


def test_requests_grow_on_retry_within_the_sites_limit(tmp_path):
    large, small = (
        needs_of(tmp_path, f"lab/model-{size}", minutes=400) for size in ("20b", "125m")
    )
    first, second = (resources_for(large, Site(max_minutes=600), attempt) for attempt in (1, 2))
    assert (first["gpu"], second["gpu"], second["runtime"]) == (2, 3, "600m")
    assert second["mem_mb"] == 2 * first["mem_mb"] > 160_000
    assert resources_for(small, Site(), 3)["gpu"] == 1


def test_a_site_words_the_request():
    site = Site(gpu_request="gres", gpu_model="a100", account="lab", gpu_partition="dgx")
    asked = resources_for(Needs(gpus=2), site, 1)
    assert (asked["gres"], asked["slurm_partition"], asked["slurm_account"]) == (
        "gpu:a100:2",
        "dgx",
        "lab",
    )
    assert "gpu" not in asked and gpus_for(None, asked["gres"]) == 2
    assert not {"gpu", "gpu_model", "gres"} & resources_for(Needs(), site, 1).keys()


def test_only_small_shards_share_a_submission(tmp_path):
    small, large = (shard_needs(Source(tmp_path, "k", size)) for size in (260 * 10**6, 15 * 10**9))
    assert small.shares_submission and not large.shares_submission
    assert small.seconds < large.seconds and large.threads == 8


def test_no_retry_asks_for_more_than_a_node_has(tmp_path):
    large = needs_of(tmp_path, "lab/model-20b", minutes=400)
    assert [resources_for(large, Site(gpus_per_node=3), n)["gpu"] for n in (1, 2, 3)] == [2, 3, 3]
    partitions = {"gpu": Partition(minutes=500, mem_mb=250_000, gpus={"a100-80gb": 2, "t4": 8})}
    asked = resources_for(large, Site(gpu_model="a100-80gb"), 3, partitions)
    assert [asked[key] for key in ("gpu", "nodes", "runtime", "mem_mb")] == [2, 1, "500m", 250_000]


def test_options_of_the_site_reach_the_jobs_that_they_are_for():
    site = Site(qos="long", gpu_constraint="h100", sbatch_options=["--mail-user 'a b'", "--nice"])
    cpu, gpu = (resources_for(Needs(gpus=gpus), site, 1) for gpus in (0, 1))
    assert (cpu["qos"], cpu["constraint"], gpu["qos"], gpu["constraint"]) == (
        "long", None, "long", "h100"
    )  # fmt: skip
    assert cpu["slurm_extra"] == "--mail-user 'a b' --nice"


def test_a_shared_submission_keeps_to_the_limits():
    shards = [{"_cores": 8, "mem_mb": 4_000, "runtime": 6}] * 50
    asked, at_once = shared_resources(shards, Site(max_minutes=240), Partition(), side_by_side=True)
    assert (asked, at_once) == ({"_cores": 8, "mem_mb": 4_000, "runtime": 240}, 1)
    small = [{"_cores": 1, "mem_mb": 6_000, "runtime": 5}] * 50
    asked, at_once = shared_resources(small, Site(), Partition(mem_mb=30_000), side_by_side=True)
    assert (asked, at_once) == ({"_cores": 5, "mem_mb": 30_000, "runtime": 54}, 5)
    prompts = [{"_cores": 16, "mem_mb": 9_000, "runtime": 60, "gpu": 2}] * 4
    asked, _ = shared_resources(prompts, Site(), Partition(minutes=200), side_by_side=False)
    assert asked == {"_cores": 16, "mem_mb": 9_000, "runtime": 200, "gpu": 2}


def test_sinfo_is_read_as_sites_have_it():
    listing = (
        "short|30:00|191000+|40+|(null)\n"
        "gpu|2-12:00:00|515000|64|gpu:a100-80gb:4(S:0-1),shard:a100-80gb:16\n"
        "gpu|2-12:00:00|250000|32|gpu:v100:2(S:0),gpu:a100-80gb:1,lscratch:900\n"
        "plain|infinite|64000|8|gpu:8\n"
    )
    assert parse_partitions(listing) == {
        "short": Partition(30, 191_000, 40, {}),
        "gpu": Partition(3_600, 515_000, 64, {"a100-80gb": 4, "v100": 2}),
        "plain": Partition(None, 64_000, 8, {"": 8}),
    }


def test_a_profile_wins_but_for_the_sites_own_gpu_partition():
    given = {"slurm_partition": "owner", "slurm_account": "lab", "slurm_extra": "'--nice=3'"}
    defaults = Resources({n: Resource.from_cli_expression(n, it) for n, it in given.items()})
    for site, for_gpus in ((Site(account="old"), "owner"), (Site(gpu_partition="dgx"), "dgx")):
        cpu, gpu = (resources_for(Needs(gpus=n), from_profile(site, defaults), 1) for n in (0, 1))
        assert [cpu[name] for name in given] == ["owner", "lab", "--nice=3"]
        assert (gpu["slurm_partition"], gpu["slurm_account"]) == (for_gpus, "lab")


@pytest.mark.parametrize(
    ("reason", "states", "is_hopeless"),
    [
        ("QOSMaxWallDurationPerJobLimit", [], True),
        ("QOSMaxJobsPerUserLimit", [], False),
        ("ReqNodeNotAvail, UnavailableNodes:n1", ["down*", "allocated"], False),
        ("ReqNodeNotAvail, Reserved for maintenance", ["maint", "maint"], False),
        ("ReqNodeNotAvail, UnavailableNodes:n[1-2]", ["down*", "drained"], True),
    ],
)
def test_a_job_is_given_up_only_where_waiting_cannot_help(monkeypatch, reason, states, is_hopeless):
    monkeypatch.setattr(cluster, "node_states", lambda *_: states)
    assert judged("7", cluster.Queued("PENDING", "cpu", "", reason)).is_hopeless == is_hopeless
