import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from leaklens.base.errors import InputError
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.masking import Mask, create_key
from leaklens.pipeline.execution.cluster import will_pass
from leaklens.pipeline.execution.logs import explain
from leaklens.pipeline.execution.patches import _look_again_if_needed

HOLD = """
import os, sys
from leaklens.pipeline.execution.devices import own_gpus
with own_gpus(int(sys.argv[1])) as count:
    print(count, os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""


def test_each_job_gets_gpus_of_its_own_and_a_killed_job_frees_them(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
    env |= {"CUDA_VISIBLE_DEVICES": "3,5,7", "TMPDIR": str(tmp_path)}

    def job(gpus):
        command = [sys.executable, "-c", HOLD, str(gpus)]
        return subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    with job(1) as first:
        assert first.stdout.readline() == "1 3\n"
        with job(2) as second:
            assert second.stdout.readline() == "2 5,7\n"
            with job(1) as third:
                first.kill()
                assert third.stdout.readline() == "1 3\n"


def test_another_librarys_message_is_withheld_from_a_personal_jobs_log():
    secret = "ann@example.org"
    with pytest.raises(ValueError) as caught:
        int(secret)
    assert secret in explain(caught.value, personal=False)
    assert secret not in explain(caught.value, personal=True)
    assert "ValueError" in explain(caught.value, personal=True)


def test_pseudonyms_follow_the_key_and_not_the_spelling(tmp_path):
    for name in "aab":
        create_key(tmp_path / name)
    mask, other, phone = Mask(tmp_path / "a"), Mask(tmp_path / "b"), KINDS["phone"]
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
    assert mask.object(phone, "713-555-0142") == mask.object(phone, "+1 (713) 555 0142")
    assert mask.subject(phone, "Orla Marsh") == mask.subject(KINDS["email"], "ORLA MARSH")
    assert mask.subject(phone, "Orla Marsh") != other.subject(phone, "Orla Marsh")
    assert mask.subject(KINDS["fact"], "Ada") == Mask(None).subject(phone, "Ada") == "Ada"
    (tmp_path / "b").write_text("secret")
    with pytest.raises(InputError, match="could be guessed"):
        Mask(tmp_path / "b")


@pytest.mark.parametrize(
    ("reason", "passes"),
    [
        *((f"{who}SubmitJobsLimit", True) for who in ("QOSGrp", "AssocGrp")),
        *((name, True) for name in ("AssocMaxSubmitJobLimit", "MaxSubmitJobsPerAccount", "")),
        *((name, False) for name in ("QOSMaxWallDurationPerJobLimit", "AssocMaxMemPerJob")),
    ],
)
def test_only_a_limit_on_the_number_of_jobs_is_waited_out(reason, passes):
    policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    assert will_pass(f"sbatch: error: {reason}\nsbatch: error: {policy}") == passes


@pytest.mark.parametrize(
    ("running", "free_jobs", "timers"), [(["job"], 99, 0), (["job"], 0, 1), ([], 99, 1)]
)
def test_the_scheduler_sets_no_timer_where_a_jobs_end_will_wake_it(running, free_jobs, timers):
    woken = threading.Semaphore(0)
    scheduler = SimpleNamespace(
        running=running,
        job_rate_limiter=SimpleNamespace(get_free_jobs=lambda: free_jobs),
        workflow=SimpleNamespace(dag=SimpleNamespace(queue_input_jobs=[])),
        _open_jobs=woken,
    )
    _look_again_if_needed(scheduler, 0)
    assert woken.acquire(timeout=5 if timers else 0.1) == timers
