"""Running each job in the study's Apptainer image, which sees all the files that the job names."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from leaklens.base import InputError
from leaklens.base.locations import ROOT
from leaklens.config import Config, local_path

# The image has its own of these, so only the named folder within them is mounted.
_SYSTEM = {"bin", "dev", "etc", "lib", "lib64", "opt", "proc", "run", "sbin", "sys", "usr", "var"}


class Container(NamedTuple):
    """An image, and how it is entered."""

    image: Path
    options: list[str]
    mounts: set[Path]
    """Those that every job gets."""

    def command(self, files: Iterable[Path], *, gpu: bool) -> list[str]:
        """Give the words before a command that is to run in the image, and to see these files."""
        mounts = sorted(self.mounts | set(_mounts(files)))
        binds = [word for mount in mounts for word in ("--bind", str(mount))]
        return ["apptainer", "-s", "exec", *["--nv"] * gpu, *binds, *self.options, str(self.image)]


def container_of(config: Config, options: str, *, must_exist: bool) -> Container:
    """Find the study's image, and the folders that its config names."""
    image = local_path(config.container)
    if must_exist and not shutil.which("apptainer"):
        raise InputError("`--sdm apptainer` needs `apptainer` on the PATH. Load or install it.")
    if must_exist and not image.exists():
        raise InputError(
            f"container: {image} does not exist. Name an image, or build this one:\n"
            f"  cd {ROOT / 'envs'} && apptainer build {image.absolute()} leaklens.def"
        )
    caches = (os.environ.get(name) for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"))
    named = map(local_path, [*_paths_in(config.model_dump(mode="json")), *filter(None, caches)])
    return Container(image, shlex.split(options), set(_mounts([Path.cwd(), ROOT, *named])))


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and value.startswith(("/", "~/", "../")):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(inner)


def _mounts(files: Iterable[Path]) -> Iterator[Path]:
    """Yield the top folder of each file, such as /scratch, and that of where its links lead."""
    for file in files:
        for path in {Path(os.path.normpath(file.absolute())), file.resolve()}:
            there = next(one for one in (path, *path.parents) if os.path.lexists(one))
            if len(there.parts) > 1 and there.parts[1] not in _SYSTEM:
                yield Path(*there.parts[:2])
            elif len(there.parts) > 2:
                yield there
