"""What pyproject.toml declares agrees with what the code imports, pins and calls itself."""

import ast
import re
import sys
import tomllib
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from leaklens.base.extras import EXTRAS
from leaklens.base.software import VERSION, package_versions
from leaklens.cli.main import main
from studies import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGE = ROOT / "workflow/leaklens"
OPTIONAL = {module for extra in EXTRAS.values() for module in extra.requirements}
BEHIND_A_CHECK = {"dp_sgd", "served", "server_abilities", "server_requests"}
"""The modules that need an extra as they load. Others import them late, after `require_extra`."""


def names(requirements):
    return {canonicalize_name(Requirement(one).name) for one in requirements}


def imports_in(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def trees():
    return {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def test_the_required_packages_are_those_that_are_imported(trees):
    imported = {
        name.partition(".")[0] for tree in trees.values() for name in imports_in(ast.walk(tree))
    }
    providers = metadata.packages_distributions()
    needed = set()
    for module in imported - sys.stdlib_module_names - OPTIONAL - {"leaklens"}:
        needed |= names(providers[module])
    assert needed == names(PROJECT["dependencies"])


def test_a_plain_install_can_import_all_but_the_modules_behind_a_check(trees):
    for path, tree in trees.items():
        if path.stem in BEHIND_A_CHECK:
            continue
        for name in imports_in(tree.body):
            first, *rest = name.split(".")
            assert first not in OPTIONAL, path
            assert first != "leaklens" or BEHIND_A_CHECK.isdisjoint(rest), path


def test_the_extras_are_those_that_the_errors_and_the_manual_name():
    declared = dict(PROJECT["optional-dependencies"])
    (everything,) = declared.pop("all")
    assert declared == {name: list(extra.requirements.values()) for name, extra in EXTRAS.items()}
    assert Requirement(everything).extras == set(EXTRAS)
    manual = (ROOT / "docs/installing.md").read_text()
    assert re.findall(r"^\| `([\w-]+)` \|", manual, re.M) == list(EXTRAS)


def test_the_lock_pins_every_package_and_extra_within_its_range():
    locked = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "envs/requirements.txt").read_text(), re.M))
    optional = [one for extra in EXTRAS.values() for one in extra.requirements.values()]
    for wanted in map(Requirement, [*PROJECT["dependencies"], *optional]):
        assert locked[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_release_has_one_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert {
        capsys.readouterr().out.strip(),
        PROJECT["version"],
        yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"],
        re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1],
        package_versions(only_imported=False)["leaklens"],
    } == {VERSION}
