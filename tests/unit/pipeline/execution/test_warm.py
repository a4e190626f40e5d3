import json
import subprocess
import sys

import pytest

COUNT_SERVERS = """
import json, sys
import psutil
from leaklens.pipeline.execution import warm
from leaklens.pipeline.steps.answers import Generate, Score
warm.start_early(sys.argv[1:])
early = len(psutil.Process().children())
warm.start([Generate, Generate, Score, Score])
print(json.dumps([early, len(psutil.Process().children())]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux only")
@pytest.mark.parametrize(
    ("arguments", "gpus", "servers"),
    [
        ("--configfile study.yaml --cores 2", "", [1, 2]),
        ("--configfile study.yaml counts", "", [0, 2]),
        ("--profile slurm", "", [0, 2]),
        ("-n", "", [0, 2]),
        ("--cores 2", "0", [0, 1]),
    ],
)
def test_torch_is_imported_early_only_for_a_whole_local_study_and_only_once(
    monkeypatch, arguments, gpus, servers
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", gpus)
    command = [sys.executable, "-c", COUNT_SERVERS, *arguments.split()]
    assert json.loads(subprocess.check_output(command)) == servers
