"""The benchmarks and measurements still start, and a benchmark calls a miss a miss."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from benchmarks import run
from benchmarks.measure import Line, cost

TESTS = Path(__file__).parents[1]
SCRIPTS = sorted([*TESTS.glob("benchmarks/[a-z]*.py"), *TESTS.glob("measurements/*.py")])
PEERS = ("ahocorasick_rs", "ctranslate2", "ctranslate2.converters", "hyperscan", "vllm")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}.{path.stem}")
def test_what_a_script_imports_is_there(script, monkeypatch):
    for peer in PEERS:  # Only `make bench` installs them.
        monkeypatch.setitem(sys.modules, peer, MagicMock())
    module = importlib.import_module(f"{script.parent.name}.{script.stem}")
    assert hasattr(module, "lines") == (
        module.__name__.removeprefix("benchmarks.") in run.USUAL + run.ON_REQUEST
    )


@pytest.mark.parametrize(
    ("line", "cells", "status"),
    [
        (Line("Facts", "a peer", 0.92, 1.3), "| 0.92x | at least 1.3x | MISSED |", 1),
        (Line("Facts", "a peer", 1.3, 1.3), "| 1.3x | at least 1.3x | met |", 0),
        (Line("Facts", "a peer", 1900), "| 1,900x | none |  |", 0),
        (cost("Filtering", 1.1, "ms", under=1), "| 1.1 ms | under 1 ms | MISSED |", 1),
        (cost("Judging", 48, "s", under=60), "| 48 s | under 60 s | met |", 0),
    ],
)
def test_a_result_stands_beside_its_goal(line, cells, status, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "benchmarks.dag", SimpleNamespace(lines=lambda quick: [line]))
    monkeypatch.setattr(sys, "argv", ["run", "--only", "dag"])
    assert run.main() == status
    assert cells in capsys.readouterr().out
