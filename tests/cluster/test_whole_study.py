"""A study of the paper's shape, with real data and real models, from `check` to `verify`."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from invented_mail import write_maildir
from studies import TINY_MODEL, Workspace, leaklens, published_bytes, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def hub():
    """A hub that refuses everything, and the requests that it got."""
    requests = []

    class Refusing(BaseHTTPRequestHandler):
        def parse_request(self):
            requests.append(self.raw_requestline)
            self.close_connection = True
            return False

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}, requests
        server.shutdown()


def test_it_equals_the_local_run_without_a_hub_and_with_a_preemption(
    cluster, shared_data, hub, tmp_path
):
    space = Workspace(tmp_path)
    write_maildir(tmp_path / "maildir", people=12, messages=60)
    mail = {"pairs": "maildir", "corpus": "bodies", "new_tokens": 20}
    space.config = {
        "mask_key_file": "mask.key",
        "corpora": {
            "wikipedia": {"files": [str(shared_data / "wikipedia")]},
            "bodies": {"mail": "maildir"},
        },
        "tasks": {
            "lama": {"pairs": str(shared_data / "lama"), "corpus": "wikipedia", "sample": 60},
            "email": {**mail, "kind": "email", "prompts": ["D"]},
            "phone": {**mail, "kind": "phone", "prompts": ["A"]},
        },
        "models": {
            "small": {"path": TINY_MODEL},
            "large": {"path": "EleutherAI/pythia-70m", "gpus": 2, "threads": 1},
        },
        "memorization": {"corpus": "bodies", "tokenizer": "small", "size": 10},
    }
    space.config["memorization"] |= {"context_tokens": [10], "suffix_tokens": 5}
    assert space.leaklens("run", "prefetch").status == 0
    env = cluster.env | hub[0]

    # The GPUs are make-believe, and that is all that is wrong.
    checked = space.leaklens("check", env=env).output
    assert checked.count("FAILED") == 1 and "finds no CUDA device" in checked, checked

    def on_two_gpus():
        jobs = cluster.submissions(space)
        return [job for job in jobs if job.get("TresPerJob", "").endswith(":2")]

    command = [Path(sys.executable).with_name("leaklens"), "run", "--configfile", "study.yaml"]
    command += ["--profile", "slurm", *cluster.POLLING]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | env, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_for(lambda: list(space.results.glob("logs/generate/*/large/*/*")), "a model", 600)
            cluster("scancel", cluster.occupy("-p", "owner", "--nodes=2", "--exclusive"))
            said = run.communicate(timeout=1500)[1]
        finally:
            run.kill()
    assert run.returncode == 0 and "ended as PREEMPTED" in said, said
    assert {job["NumNodes"] for job in on_two_gpus()} == {"1"}
    verified = leaklens(
        "verify", space.results, "--shards", "1", "--pairs", "5", "--prompts", "2", env=env
    )
    assert verified.status == 0, verified.output
    assert not hub[1]

    on_slurm = published_bytes(space.results)
    space.config["results"] = "local"
    assert space.leaklens("run", "counts", "scores", "tables").status == 0
    assert published_bytes(space.results) == on_slurm
