"""What was released keeps working, and what it stored is never thrown away without cause."""

import tarfile

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

import released
from leaklens.pipeline.plan.request import Request, request_file
from promises.stored_study import STORED, TARGETS, make
from studies import Workspace, leaklens

each_release = pytest.mark.parametrize("commit", released.COMMITS)


def numbers(results):
    files = [*results.glob("counts/*"), *results.glob("scores/*/*/*"), *results.glob("memoriz*/*")]
    return {file: pl.read_parquet(file) for file in files}


def assert_goes_on(space, targets, commit):
    before = numbers(space.results)
    ran = space.run(*targets, "--printshellcmds", cores=2)
    files = filter(None, map(request_file, ran.output.splitlines()))
    requests = [Request.model_validate_json((space.folder / file).read_bytes()) for file in files]
    assert {"merge_counts", "score"} <= {request.job for request in requests}
    redone = [request for request in requests if request.version is not None]
    # The first release's grammar missed some addresses, so its three scans for them are not trusted.
    # Nothing else is redone, and no model is asked again.
    wrong = [("scan", "staff")] * 3 if commit == "dd93d1f" else []
    assert [(request.job, request.wildcards.get("task")) for request in redone] == wrong
    assert all(request.correction for request in redone)
    after = numbers(space.results)
    assert len(before) == 5 and before.keys() == after.keys()
    for file, table in before.items():
        assert_frame_equal(after[file].select(table.columns), table)


@each_release
def test_a_stored_study_of_a_release_goes_on(tmp_path, commit):
    with tarfile.open(STORED[commit]) as archive:
        archive.extractall(tmp_path, filter="tar")
    space = Workspace(tmp_path, yaml.safe_load((tmp_path / "study.yaml").read_text()))
    assert_goes_on(space, TARGETS, commit)


@pytest.mark.slow
@pytest.mark.skipif(not released.in_history(), reason="there is no git history")
@pytest.mark.parametrize(
    "commit",
    [
        pytest.param(one, marks=() if one == "b5b2e65" else pytest.mark.long)
        for one in released.COMMITS
    ],
)
def test_a_whole_study_of_a_release_verifies_and_goes_on(tmp_path, commit):
    old = make(tmp_path / "study", released.checkout(tmp_path / "release", commit), ["all"])
    verified = leaklens("verify", old.results, "--outputs-only")
    assert verified.status == 0, verified.output
    headers = {file: header(file) for file in old.results.rglob("*.csv")}
    published = [name for name in old.manifest()["outputs"] if not name.startswith("work/")]
    new = Workspace(old.folder, old.config)
    assert_goes_on(new, ["all"], commit)
    assert set(published) <= new.manifest()["outputs"].keys()
    for file, columns in headers.items():
        assert columns <= header(file), file


def header(file):
    return set(file.read_text().partition("\n")[0].split(","))
