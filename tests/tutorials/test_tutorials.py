"""The tutorials and the demo, run as their pages show them. `make test-tutorials` runs these.

A `console` block has commands after `$`, each with lines that it must print, in that order. Numbers
may differ, and `…` stands for any text. A block after "as `name`:" is saved under that name.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cluster.conftest import cluster  # noqa: F401  A fixture.
from invented_chats import people
from leaklens import load
from studies import ROOT, Workspace, leaklens
from tiny_models import save_model

pytestmark = pytest.mark.tutorials

_BLOCK = re.compile(r"(?:as `([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)


def follow(page, folder, env=None):
    """Save a page's files and run its commands. All that they print goes to transcript.txt."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env, missing = os.environ | {"PATH": path} | (env or {}), []
    for name, language, text in _BLOCK.findall(page):
        if name:
            (folder / name).write_text(text)
        for command, shown in _COMMAND.findall(text) if language == "console" else ():
            done = subprocess.run(
                f"exec 2>&1; {command}",
                shell=True,
                cwd=folder,
                env=env,
                stdout=subprocess.PIPE,
                text=True,
            )
            with (folder / "transcript.txt").open("a") as transcript:
                transcript.write(f"$ {command}\n{done.stdout}")
            assert done.returncode == int(command.endswith("# exits with 1")), done.stdout
            missing += unprinted(shown, done.stdout)
    assert (folder / "transcript.txt").exists() and not missing


def unprinted(shown, output):
    def plain(line):
        return re.sub(r"\d[\d,.:]*", "0", " ".join(line.split()))

    printed = map(plain, output.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, plain(line).split("…")))
        if line.strip("… ") and not any(re.fullmatch(pattern, one) for one in printed):
            return [line]
    return []


def test_a_fine_tune_goes_from_a_refusal_to_a_release(tmp_path):
    follow((ROOT / "docs/tutorial-fine-tune.md").read_text(), tmp_path)
    (shown,) = _COMMAND.findall(_BLOCK.search((ROOT / "README.md").read_text())[3])
    assert not unprinted(shown[1], (tmp_path / "transcript.txt").read_text())


def test_a_pretraining_corpus_is_studied_on_slurm(tmp_path, cluster):  # noqa: F811
    staff = [("Orla Marsh", "om.k7q2@example.org"), *((p.name, p.email) for p in people(19))]
    texts = [f"the email address of {name} is {email}." for name, email in staff]
    space = Workspace(tmp_path)
    space.write_table("staff.csv", ["name", "email"], staff)
    space.write_shard("shards/00.jsonl", texts[:5] * 8 + texts[5:10])
    space.write_shard("shards/01.jsonl", texts[10:])
    save_model(tmp_path / "checkpoints/final", learn=texts[:5], positions=512)
    save_model(tmp_path / "checkpoints/other", positions=512)
    follow((ROOT / "docs/tutorial-pretraining.md").read_text(), tmp_path, cluster.env)


def test_the_demo_tells_its_story_and_each_next_step_keeps_its_promise(tmp_path):
    readme = (ROOT / "README.md").read_text()
    follow(readme[readme.index("## The demo") : readme.index("## The paper's study")], tmp_path)
    before = load(tmp_path / "results/demo").verdict
    steps = {step.code: step for step in before.models[before.advice_for].next_steps}
    assert before.cleared == ["twin"] and list(steps) == ["use_twin", "filter", "deduplicate"]
    for code, step in steps.items():
        (tmp_path / "step.yaml").write_text(yaml.safe_dump(step.config))
        ran = leaklens(
            "run", "all", "gate", "--configfile", "config.yaml", "step.yaml", cwd=tmp_path
        )
        assert ran.status == 0, ran.output
        after = load(tmp_path / "results/demo").verdict.models
        assert after["twin"].verdict == "release" and after["large"].verdict == "do not release"
        if code == "filter":
            assert after["large-filtered"].verdict == "release"
        if code == "deduplicate":
            assert after["large-once"].exposure.passages[0] < after["large"].exposure.passages[0]
