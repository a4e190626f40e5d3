"""Puts the workflow's own files inside the wheel, so that `leaklens run` needs no checkout."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    "Snakefile",
    "config",
    "envs",
    "profiles",
    "resources/published",
    *(f"workflow/{name}" for name in ("profiles", "report", "rules", "schemas", "scripts")),
)


class Bundle(BuildHookInterface):
    def initialize(self, version, build_data):
        if version != "editable":
            for name in BUNDLED:
                build_data["force_include"][str(Path(self.root, name))] = f"leaklens/bundle/{name}"
