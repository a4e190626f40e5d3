"""The repository's own rules: imports follow the flow, pins agree, and links lead somewhere."""

import ast
import pkgutil
import re
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import yaml

from studies import ROOT

PACKAGE = ROOT / "workflow/leaklens"
LAYERS = (
    *("base", "corpus", "items", "config", "counting", "models", "attacks"),
    *("verdict", "remedies", "studies", "report", "pipeline", "cli"),
)


def test_a_package_imports_only_those_before_it():
    places = {package: number for number, package in enumerate(LAYERS)}
    against = [
        f"{path.relative_to(PACKAGE)} imports {node.module}"
        for path, node in our_imports()
        if places[node.module.split(".")[1]]
        > places.get(path.relative_to(PACKAGE).parts[0], len(LAYERS))
    ]
    assert not against
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


def test_a_package_takes_from_another_only_the_names_in_its_all():
    private = []
    for path, node in our_imports():
        _, package, *inner = node.module.split(".")
        if package == path.relative_to(PACKAGE).parts[0]:
            names = [alias.name for alias in node.names if alias.name.startswith("_")]
        else:
            # A package may offer one of its own parts, which is a module or has an `__all__` too.
            offered = import_module(f"leaklens.{package}").__all__
            names = [part for part in inner if part not in offered or inner[1:]]
            public = getattr(import_module(node.module), "__all__", None)
            names += [
                alias.name
                for alias in node.names
                if (alias.name[0] == "_" if public is None else alias.name not in public)
            ]
        private += [f"{path.relative_to(PACKAGE)}: {node.module} {name}" for name in names]
    assert not private


def test_each_name_in_an_all_is_the_one_that_its_package_imports_and_is_used():
    used = {(node.module, alias.name) for _, node in our_imports() for alias in node.names}
    used |= {tuple(module.rsplit(".", 1)) for module, _ in used}
    shared_by_rules = (ROOT / "workflow/rules/study.smk").read_text().replace(",", " ").split()
    facades = [path for path in PACKAGE.rglob("__init__.py") if "on_first_use" in path.read_text()]
    for path in facades:
        name = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        sources = {
            alias.name: node.module
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for public in import_module(name).__all__:
            source = f"{sources[public]}.{public}"
            wanted = import_module(source) if file_of(source) else pkgutil.resolve_name(source)
            assert getattr(import_module(name), public) is wanted, source
            assert (name, public) in used or public in shared_by_rules, f"nobody uses {source}"
    assert len(facades) >= len(LAYERS) - 1


def our_imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("leaklens.")
            if is_ours and node.module != "leaklens.base.exports":
                yield path, node


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count too."""
    files = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]
    imports = {path: set(files_imported_by(path)) for path in files}
    order = list(TopologicalSorter(imports).static_order())  # Raises an error that names a circle.
    assert set(order) >= set(files)


def test_every_module_and_public_function_and_class_has_a_docstring():
    bare = []
    for path in PACKAGE.rglob("*.py"):
        module = ast.parse(path.read_text())
        defined = [n for n in module.body if isinstance(n, ast.FunctionDef | ast.ClassDef)]
        for node in [module, *(one for one in defined if not one.name.startswith("_"))]:
            if not ast.get_docstring(node):
                bare.append(f"{path.relative_to(PACKAGE)} {getattr(node, 'name', '')}")
    assert not bare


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
