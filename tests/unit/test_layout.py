"""The repository's own rules: imports follow the flow, pins agree, and links lead somewhere."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import yaml

from studies import ROOT

PACKAGE = ROOT / "workflow/leaklens"
LAYERS = (
    *("base", "corpus", "items", "config", "counting", "models", "attacks"),
    *("verdict", "remedies", "studies", "report", "pipeline", "cli"),
)


def test_a_package_imports_only_those_before_it():
    against = []
    for number, package in enumerate(LAYERS):
        for path in (PACKAGE / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("leaklens.")
                if is_ours and node.module.split(".")[1] not in LAYERS[: number + 1]:
                    against.append(f"{path.relative_to(PACKAGE)} imports {node.module}")
    assert not against


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count too."""
    imports = {path: set(files_imported_by(path)) for path in PACKAGE.rglob("*.py")}
    for package in ("base", "corpus", "items", "config", "models", "remedies"):
        own = {path: found for path, found in imports.items() if PACKAGE / package in path.parents}
        order = list(TopologicalSorter(own).static_order())  # Raises an error that names a circle.
        assert own and set(order) >= set(own)


def files_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield file_of(f"{node.module}.{alias.name}") or file_of(node.module)
        elif isinstance(node, ast.Import):
            yield from (file_of(alias.name) for alias in node.names)


def file_of(module):
    """The library's file for a dotted name. None for anything else."""
    place = PACKAGE.parent.joinpath(*module.split("."))
    return next(filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py"))), None)


def test_the_conda_environments_have_the_pip_locks_versions():
    locked = set(re.findall(r"^\S+==\S+", (ROOT / "envs/requirements.txt").read_text(), re.M))
    for name in ("cpu", "gpu"):
        *conda, pip = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())["dependencies"]
        torch = [pin.replace("pytorch-cpu=", "torch==") for pin in conda if "torch" in pin]
        assert {*pip["pip"], *torch} == locked


def test_links_in_the_docs_lead_to_a_file_and_a_heading():
    broken = []
    for page in [ROOT / "README.md", ROOT / "config/README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
