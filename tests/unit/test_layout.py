"""The repository's own rules: imports follow the flow, pins agree, and links lead somewhere."""

import ast
import re

import yaml

from studies import ROOT

PACKAGE = ROOT / "workflow/leaklens"
FLOW = (
    ("storage", "kinds", "config", "corpus"),
    ("mail", "people", "pairs"),
    ("counting", "inventory"),
    ("prompts", "inference"),
    (
        *("attacks", "analysis", "statistics", "memorization", "membership", "origins"),
        *("training", "controlled", "canaries", "mitigation", "gate"),
    ),
    ("figures",),
    ("audit", "report"),
    ("plan",),
    ("execution", "jobs", "cli", "__init__.py"),
)
STAGE = {folder: stage for stage, folders in enumerate(FLOW) for folder in folders}


def test_imports_follow_the_flow():
    against = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        assert own in STAGE or path.parent == PACKAGE, f"{own} has no place in the flow"
        for node in ast.walk(ast.parse(path.read_text())):
            is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("leaklens.")
            if is_ours and STAGE.get(node.module.split(".")[1], 0) > STAGE.get(own, 0):
                against.append(f"{path.relative_to(PACKAGE)} imports {node.module}")
    assert not against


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
