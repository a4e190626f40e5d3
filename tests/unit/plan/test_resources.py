import pytest

from leaklens.config.site import Site
from leaklens.config.study import Config
from leaklens.plan.corpora import shard_needs
from leaklens.plan.job import Needs, Source
from leaklens.plan.models import model_needs
from leaklens.plan.slurm import gpus_for, resources_for
from leaklens.plan.study import Study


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
    large, small = (needs_of(tmp_path, f"lab/model-{size}") for size in ("20b", "125m"))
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
    assert small.minutes < large.minutes and large.threads == 8
