"""Real second users, read-only results, a full disk and a killed job. Most of this needs root."""

import grp
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import psutil
import pytest

from studies import ROOT, Outcome, Workspace, wait_for

MAIN = "import sys; from leaklens.cli.main import main; sys.exit(main())"
GROUP = "users"


def email_study(folder):
    space = Workspace(folder)
    space.write_shard("mail.jsonl", ["Write to Orla Marsh at orla@example.org."])
    space.write_table("staff.csv", ["name", "email"], [("Orla Marsh", "orla@example.org")])
    space.config = {
        "engine": "reference",
        "corpora": {"mail": {"files": ["mail.jsonl"]}},
        "tasks": {"staff": {"kind": "email", "pairs": "staff.csv", "corpus": "mail"}},
    }
    return space


def is_open_to_all(path):
    return path.exists() and all(p.stat().st_mode & stat.S_IXOTH for p in path.resolve().parents)


@pytest.fixture
def lab():
    """A study in a folder of the lab's, and a way to run leaklens there as any user."""
    same_version = Path(f"/usr/bin/python3.{sys.version_info.minor}")
    pythons = [path for path in (Path(sys.executable), same_version) if is_open_to_all(path)]
    packages = Path(sysconfig.get_path("purelib"))
    if os.geteuid() or not (pythons and is_open_to_all(ROOT) and is_open_to_all(packages)):
        pytest.skip("this needs root, and a Python and a checkout that other users can reach")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        space = email_study(folder)

        def as_user(name, *arguments, member=True):
            space.command()
            user, home = pwd.getpwnam(name), Path(folder, f"home-{name}")
            env = {"HOME": str(home), "USER": name, "PYTHONPATH": f"{ROOT / 'workflow'}:{packages}"}
            if arguments[0] != "verify":
                arguments += ("--configfile", "study.yaml")
            done = subprocess.run(
                [pythons[0], "-c", MAIN, *arguments],
                cwd=folder,
                env={"PATH": os.environ["PATH"], **env},
                user=user.pw_uid,
                group=user.pw_gid,
                extra_groups=[grp.getgrnam(GROUP).gr_gid] * member,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert "Traceback" not in done.stdout, done.stdout
            return Outcome(done.returncode, done.stdout)

        yield space, as_user


@pytest.mark.slow
def test_colleagues_go_on_with_a_study_and_others_read_nothing_private(lab):
    space, as_user = lab
    assert as_user("daemon", "run").status == 0
    refused = as_user("bin", "run")
    assert refused.status and "Permission denied" in refused.output, refused.output
    outsider = as_user("bin", "verify", "results", "--outputs-only")
    assert outsider.status == 0 and "not yours to read" in outsider.output, outsider.output

    space.config["group"] = GROUP
    assert as_user("daemon", "run").status == 0
    space.config["tasks"]["staff"]["distance"] = "gap"
    assert "merge_counts" in as_user("bin", "plan").output
    for user, arguments in (("bin", ["run"]), ("daemon", ["verify", "results"])):
        done = as_user(user, *arguments)
        assert done.status == 0 and "not yours" not in done.output, done.output
    counts = space.results / "counts/staff.parquet"
    assert (counts.owner(), counts.group()) == ("bin", GROUP)
    for private in (counts, space.results / "work/mask.key", *space.results.glob("work/scan/*/*")):
        assert stat.S_IMODE(private.stat().st_mode) == 0o640
    assert "not yours to read" in as_user("nobody", "verify", "results", member=False).output


@pytest.mark.slow
def test_plan_works_on_results_that_it_may_only_read(lab):
    space, as_user = lab
    assert as_user("daemon", "run", "counts").status == 0
    subprocess.run(["chmod", "-R", "a-w", space.results], check=True)
    space.write_shard("mail.jsonl", ["x" * 2**20])
    shutil.rmtree(space.folder / ".snakemake")
    planned = as_user("daemon", "plan")
    assert planned.status == 0 and "a new or changed shard" in planned.output, planned.output
    assert as_user("daemon", "run", "--dry-run").status == 0
    assert "Permission denied" in as_user("daemon", "run").output


def test_a_full_disk_is_named_in_a_personal_job_and_while_planning(tmp_path):
    space = email_study(tmp_path)
    rows = [(f"Person {os.urandom(20).hex()}", f"p{i}@example.org") for i in range(9_000)]
    space.write_table("staff.csv", ["name", "email"], rows)
    space.command()
    space.results.mkdir()
    run = f"{Path(sys.executable).with_name('leaklens')} run counts --configfile study.yaml"
    script = f"mount -t tmpfs -o size=64k none results || exit 77; {run}; echo SECOND; "
    script += f"rm -r results/*; cat /dev/zero 2>/dev/null >results/filler; {run}"
    if not shutil.which("unshare") or os.geteuid():
        pytest.skip("mounting a small disk needs root and unshare")
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode == 77 or "SECOND" not in done.stdout:
        pytest.skip("a small disk cannot be mounted here")
    in_job, in_planning = done.stdout.split("SECOND")
    assert "Failed: load_pairs staff: " in in_job, in_job
    for said in (in_job, in_planning):
        assert "No space left on device. Free some room" in said and "Traceback" not in said, said
        assert "withheld" not in said


def test_a_job_that_is_killed_is_said_to_have_been(tmp_path):
    space = email_study(tmp_path)
    space.write_shard("mail.jsonl", ["Orla Marsh orla@example.org " * 2_000] * 400)
    with subprocess.Popen(
        space.command("counts"), cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as snakemake:
        (log,) = wait_for(lambda: list(space.results.glob("logs/scan/*/*")), "the scan")
        for process in psutil.Process(snakemake.pid).children(recursive=True):
            if any(file.path == str(log.resolve()) for file in process.open_files()):
                process.send_signal(signal.SIGKILL)
        said = snakemake.communicate()[1]
    assert "a lack of memory" in said.rpartition("Failed: scan staff")[2]


def test_plain_snakemake_gives_the_line_of_a_yaml_error(tmp_path):
    command = Workspace(tmp_path).command()
    (tmp_path / "study.yaml").write_text("results: here\ntasks:\n  a: {name: x\nseed: 1\n")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "study.yaml, line 4: " in done.stderr, done.stderr
