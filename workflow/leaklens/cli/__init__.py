"""The `leaklens` command."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.cli.from_python import audited
else:
    __getattr__ = on_first_use(__name__)

__all__ = ["audited"]
