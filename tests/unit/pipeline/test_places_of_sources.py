"""Where `verify` looks for what a study has read."""

from pathlib import Path
from types import SimpleNamespace

from leaklens.pipeline.verification.check import Evidence


def test_a_hub_name_stays_a_name_and_a_relative_path_is_found(tmp_path):
    (tmp_path / "start/run/adapter").mkdir(parents=True)
    evidence = SimpleNamespace(
        manifest=SimpleNamespace(locations={}, working_directory=Path("/gone")),
        former_results=Path("/gone/results"),
        start=tmp_path / "start",
        caller=tmp_path,
    )
    places = [
        Evidence.place_of(evidence, SimpleNamespace(key="k", path=path))
        for path in ("EleutherAI/pythia-14m", "run/adapter")
    ]
    assert places == [Path("EleutherAI/pythia-14m"), tmp_path / "start/run/adapter"]
