"""Puts the workflow's own files inside the wheel, so that `leaklens run` needs no checkout."""

import json
import sys
import tempfile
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
            self._record_commit(build_data)

    def _record_commit(self, build_data):
        """For the manifest, since an installed wheel has no repository to ask."""
        sys.path.insert(0, str(Path(self.root, "workflow")))
        from leaklens.base.software import BUILT_FROM, code_state

        self._folder = tempfile.TemporaryDirectory()
        file = Path(self._folder.name, BUILT_FROM.name)
        file.write_text(json.dumps(code_state()))
        build_data["force_include"][str(file)] = f"leaklens/bundle/{file.name}"
