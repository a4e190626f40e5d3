"""Write the pip locks and the conda environments from the versions that are installed.

To upgrade a package, install it into .venv, run the tests, and then `make lock`.
"""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

FOLDER = Path(__file__).parent
HEADER = "# Written by `make lock`.\n"


def pins(requirements):
    """These packages and all that they need. torch pins its own CUDA libraries."""
    found, seen = {}, set()
    waiting = [Requirement(text) for text in requirements]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        if (name, frozenset(wanted.extras)) in seen or name.startswith(
            ("nvidia", "cuda", "triton")
        ):
            continue
        seen.add((name, frozenset(wanted.extras)))
        found[name] = metadata.version(name).partition("+")[0]
        for needed in map(Requirement, metadata.requires(name) or []):
            extras = ["", *wanted.extras]
            if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in extras):
                waiting.append(needed)
    return dict(sorted(found.items()))


def lines(versions, indent=""):
    return "".join(f"{indent}{name}=={version}\n" for name, version in versions.items())


def conda_environment(name, comment, from_conda, from_pip):
    """With no `nodefaults`, which conda 26.7 takes for a channel and fails to find."""
    conda = "".join(f"  - {package}\n" for package in ("python=3.11", "pip", *from_conda))
    return (
        f"{HEADER}# {comment}\nname: {name}\nchannels:\n  - conda-forge\n"
        f"dependencies:\n{conda}  - pip:\n{lines(from_pip, '      - ')}"
    )


def main():
    project = tomllib.loads((FOLDER.parent / "pyproject.toml").read_text())
    required = list(project["project"]["dependencies"])
    for extra, requirements in project["project"]["optional-dependencies"].items():
        if extra != "all":  # That only names the others.
            required += requirements
    runtime = pins(required)
    (FOLDER / "requirements.txt").write_text(HEADER + lines(runtime))
    for group, requirements in project["dependency-groups"].items():
        added = {name: pin for name, pin in pins(requirements).items() if name not in runtime}
        (FOLDER / f"requirements-{group}.txt").write_text(HEADER + lines(added))
    without_torch = {name: pin for name, pin in runtime.items() if name != "torch"}
    cpu_torch = [f"pytorch-cpu={runtime['torch']}"]
    (FOLDER / "cpu.yaml").write_text(
        conda_environment("leaklens-cpu", "Runs every rule, on CPUs.", cpu_torch, without_torch)
    )
    (FOLDER / "gpu.yaml").write_text(
        conda_environment("leaklens-gpu", "On Linux, pip's torch brings CUDA with it.", [], runtime)
    )


if __name__ == "__main__":
    main()
