"""What a person sees of a run, and going on after one that was killed."""

import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

import leaklens
import studies
import warm_python
from leaklens.studies.controlled.support_desk import write_data
from studies import ROOT, Workspace, fact_study, one_fact_to_count, wait_for

COMMAND = [Path(sys.executable).with_name("leaklens"), "run", "--configfile", "study.yaml"]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A whole study in which each process imports for itself, as it does for a user."""
    space = fact_study(Workspace(tmp_path_factory.mktemp("watched")))
    limit = {"measure": "recovered", "at_most": 0, "tasks": ["facts"]}
    space.config["gate"] = {"limits": {"no-facts": limit}}
    return space, space.leaklens("run", env=warm_python.COLD)


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path)
    one_fact_to_count(space)
    return space


@pytest.mark.xdist_group("watched")
def test_a_run_takes_few_lines_and_ends_with_what_it_found(watched):
    space, ran = watched
    lines = ran.output.splitlines()
    assert ran.status == 0 and len(lines) <= 40, ran.output
    assert re.search(r"^scan +2 shards", ran.output, re.M) and "work/" not in ran.output
    assert lines[-1] == "The report: results/report.html"
    ending = ran.output[ran.output.index("Model  Verdict") :]
    assert re.search(r"^tiny +do not release .* 3 of 4 facts", ending, re.M)
    assert len(ending.splitlines()) <= 24
    assert space.leaklens("run").output.strip() == ending.strip()
    assert "report.html" not in space.leaklens("run", "counts").output


@pytest.mark.xdist_group("watched")
def test_load_gives_the_tables_as_frames(watched):
    study = leaklens.load(watched[0].results)
    assert study.counts.select("task", "subject", "cooc_200").row(0) == ("facts", "Ada", 2)
    assert study.scores.columns[:4] == ["task", "model", "prompt", "pair_id"]
    assert study.scores["correct"].sum() == study.accuracy["correct"].item() == 3
    assert study.gate.filter(limit="no-facts")["verdict"].item() != "passed"
    assert study.table("models")["model"].to_list() == ["tiny"]
    with pytest.raises(leaklens.InputError, match="Did you mean `models`"):
        study.table("modles")


def test_a_terminal_gets_a_live_line_and_verbose_gets_every_job(space):
    space.command()
    reader, terminal = pty.openpty()
    # The line is drawn twice a second, so each job is made to last for longer than that.
    slow = "import sys, time\nif sys.argv[0].endswith('job.py'): time.sleep(1.2)\n"
    (space.folder / "sitecustomize.py").write_text(slow)
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100", "PYTHONPATH": str(space.folder)}
    with subprocess.Popen([*COMMAND, "counts"], cwd=space.folder, stderr=terminal, env=env):
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # The end of a terminal's output.
            while True:
                shown += os.read(reader, 4096)
    assert re.search(rb"\x1b\[2K.*0 of 1 (shard|job)", shown, re.S)
    assert "rule scan:" in space.leaklens("run", "counts", "--verbose", "--forceall").output


def test_a_failure_takes_few_lines_and_its_command_runs_alone(space):
    (space.folder / "a.jsonl").write_text('{"text": \n')
    failed = space.leaklens("run", "counts")
    assert failed.status == 1 and len(failed.output.splitlines()) <= 7, failed.output
    assert re.search(r"Failed: scan facts \w+: a.jsonl, line 1", failed.output)
    command = failed.output.partition("To run it alone: ")[2].strip()
    alone = subprocess.run(command, shell=True, cwd=space.folder, capture_output=True, text=True)
    assert alone.returncode == 1 and "a.jsonl, line 1" in alone.stderr
    python, rest = command.split(" ", 1)
    debugged = subprocess.run(
        f"{python} -m pdb {rest}",
        shell=True,
        cwd=space.folder,
        input="continue\nwhere\nquit\nquit\n",
        capture_output=True,
        text=True,
    )
    assert "post mortem" in debugged.stdout and "steps/counting.py" in debugged.stdout
    shown = space.run("counts", "--dry-run", "--printshellcmds").output
    assert re.search(r"# pairs: \S+\n# shard: a.jsonl\n.*job.py scan ", shown)


def test_the_same_command_goes_on_after_a_kill_but_not_beside_a_live_run(space):
    space.command()
    with subprocess.Popen([*COMMAND, "counts"], cwd=space.folder, start_new_session=True) as run:
        try:
            wait_for(lambda: list(space.results.glob("logs/load_pairs/*/*")), "a job")
            os.killpg(run.pid, signal.SIGSTOP)
            assert "Another run is at work" in space.leaklens("run", "counts").output
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert list(space.folder.glob(".snakemake/locks/*"))
    again = space.leaklens("run", "counts")
    assert again.status == 0 and (space.results / "counts/facts.parquet").exists(), again.output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "timeout"])
def test_a_signal_to_the_run_and_its_jobs_is_no_failure(tmp_path, number):
    space = fact_study(Workspace(tmp_path))
    space.command()
    with subprocess.Popen(
        COMMAND,
        cwd=space.folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        wait_for(lambda: list(space.results.glob("logs/generate/**/*.log")), "a model's job")
        os.killpg(run.pid, number)
        said = run.stderr.read()
    assert run.returncode == 130 and "the same command goes on" in said, said
    assert not re.search("(?i)failed|Traceback", said), said


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["terminated", "killed"])
def test_a_job_ends_with_the_main_process(tmp_path, number):
    space = Workspace(tmp_path)
    one_fact_to_count(space)
    space.write_shard("a.jsonl", ["Ada was born in London. " * 400] * 2_000)  # Minutes of work.
    space.command()

    def jobs():
        here = (
            p for p in psutil.process_iter(["cwd", "cmdline"]) if p.info["cwd"] == str(tmp_path)
        )
        return [one for one in here if "job.py" in " ".join(one.info["cmdline"] or [])]

    with subprocess.Popen([*COMMAND, "counts"], cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: list(space.results.glob("logs/scan/**/*.log")), "the scan")
        assert jobs()
        run.send_signal(number)
        assert run.wait(20) != 0
    wait_for(lambda: not jobs(), "the job to end", seconds=20)
    assert not list(space.results.glob("work/scan/*/*.parquet"))


def test_plan_shows_what_the_papers_jobs_ask_for_and_a_small_study_has_no_gpu_time(tmp_path):
    paper = Workspace(tmp_path, yaml.safe_load((ROOT / "config/paper.yaml").read_text()))
    plan = paper.leaklens("plan", "--profile", "slurm").output
    expected = float(re.search(r"^generate +45 +([\d.]+) h", plan, re.M)[1])
    limit, gpus, cores = re.search(
        r"^generate neox-20b +1 +([\d.]+) h +(\d) +(\d)", plan, re.M
    ).groups()
    assert expected / 2 < float(limit) < 3 * expected and (gpus, cores) == ("2", "4"), plan
    small = fact_study(Workspace(tmp_path / "small")).leaklens(
        "plan", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert "GPU time" not in small.output and re.search(r"^generate +1 +\d s", small.output, re.M)


@pytest.mark.parametrize("config", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_shipped_config_can_be_scheduled_on_slurm(tmp_path, config):
    # The samples name real data. A dry run does not read it.
    samples = (
        "wikipedia/00.jsonl.zst",
        "licenses/0.jsonl",
        "lama/relations.jsonl",
        "bear/P6.jsonl",
    )
    for name in samples:
        (file := tmp_path / "shared/data" / name).parent.mkdir(parents=True)
        file.write_text(name)
    (adapter := tmp_path / "here/resources/demo-chat/adapter").mkdir(parents=True)
    write_data(adapter.parent)
    (adapter / "adapter_config.json").write_text(
        '{"base_model_name_or_path": "EleutherAI/pythia-14m"}'
    )
    (adapter / "chat_template.jinja").write_text("{{ messages }}")
    arguments = ["run", "--dry-run", "--profile", "slurm", "--configfile", config]
    done = studies.leaklens(*arguments, cwd=tmp_path / "here")
    assert done.status == 0, done.output[-3000:]
    # Those studies have no prompts, and each of their shards is large enough for a job of its own.
    assert ("Group job" in done.output) == (config.stem not in ("memorization", "opt"))
