"""Who may read a study's files. A process sets this once, and every write follows it."""

import grp
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leaklens.base.errors import InputError

SHAREABLE = ("report.html", "signoff.html", "verdict.json", "manifest.json", "tables", "figures")
# These hold only hashes, numbers and messages.
_WITHOUT_TEXT = (*SHAREABLE, "logs", "memorization", "membership", "work/files", "work/stamp")


@dataclass(frozen=True)
class Access:
    """Which of a study's files are private, and which group may read them."""

    group: str | None = None
    """The Unix group whose members may read private files, and go on with the study."""
    personal_results: Path | None = None
    """The results of a study with a personal task. Any task's labels or passages may name its
    people, so every file there that could hold some is private."""

    @property
    def private_mode(self) -> int:
        """The permissions of a private file."""
        return 0o640 if self.group else 0o600

    def makes_private(self, path: Path) -> bool:
        """Whether this file is private because it lies in the results of a personal study."""
        results = self.personal_results
        if results is None or not path.is_relative_to(results):
            return False
        return not any(path.is_relative_to(results / name) for name in _WITHOUT_TEXT)

    def group_id(self) -> int:
        """The group's number, or -1, which leaves a file's group as it is."""
        if self.group is None:
            return -1
        try:
            number = grp.getgrnam(self.group).gr_gid
        except KeyError:
            raise InputError(f"group: there is no Unix group `{self.group}`. See `id`.") from None
        if os.geteuid() and number not in (os.getegid(), *os.getgroups()):
            raise InputError(
                f"group: you are not in `{self.group}`. Ask to be added, and log in again."
            )
        return number

    def settle(self, top: Path) -> None:
        """Bring a file or a folder into line with these rules, as after a change of the config.

        What belongs to a colleague is left to them.
        """
        if self == Access():
            return
        group = self.group_id()
        self._settle(top, group)
        for folder, folders, files in os.walk(top):
            for name in (*folders, *files):
                self._settle(Path(folder, name), group)

    def _settle(self, path: Path, group: int) -> None:
        with suppress(FileNotFoundError, PermissionError):
            status = path.lstat()
            now = wanted = stat.S_IMODE(status.st_mode)
            if stat.S_ISDIR(status.st_mode):
                if group >= 0:
                    wanted |= stat.S_ISGID | stat.S_IRWXG
            elif not stat.S_ISREG(status.st_mode):
                return
            elif self.makes_private(path) or not now & (stat.S_IRGRP | stat.S_IROTH):
                wanted = self.private_mode
            elif group >= 0 and now != self.private_mode:
                wanted |= stat.S_IRGRP | stat.S_IWGRP
            if group not in (-1, status.st_gid):
                os.chown(path, -1, group)
            if wanted != now:
                path.chmod(wanted)


_current = Access()


def current() -> Access:
    """The rules that this process writes by."""
    return _current


def apply(access: Access) -> None:
    """Make this process write by these rules from now on."""
    global _current
    _current = access
    if access.group is not None:
        os.umask(os.umask(0o077) & ~stat.S_IRWXG)
