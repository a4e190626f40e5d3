"""Files that are whole or absent: atomic writes, versioned tables and checkpoints."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.base.storage import access
    from leaklens.base.storage.access import SHAREABLE, Access
    from leaklens.base.storage.arrays import map_arrays, write_arrays
    from leaklens.base.storage.checkpoint import Checkpoint, Journal
    from leaklens.base.storage.files import (
        checkpoint_path,
        copy_file,
        create_once,
        remove_partials,
        replacing,
        sha256_of,
        write_json,
        write_text,
    )
    from leaklens.base.storage.schemas import (
        ACCURACY,
        CHAT_COLUMNS,
        COUNTS,
        GENERATIONS,
        MODELS,
        OFFSET,
        PAIRS,
        PASSAGE,
        PASSAGES,
        PEOPLE,
        PROMPTS,
        REPLY_COLUMNS,
        SCAN,
        SCORES,
        TOKEN_IDS,
    )
    from leaklens.base.storage.tables import Table, csv_text, read_csv, write_csv
    from leaklens.base.storage.taking_over import TakingOver
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ACCURACY", "CHAT_COLUMNS", "COUNTS", "GENERATIONS", "MODELS", "OFFSET", "PAIRS", "PASSAGE",
    "PASSAGES", "PEOPLE", "PROMPTS", "REPLY_COLUMNS", "SCAN", "SCORES", "SHAREABLE", "TOKEN_IDS",
    "Access", "Checkpoint", "Journal", "Table", "TakingOver", "access", "checkpoint_path",
    "copy_file", "create_once", "csv_text", "map_arrays", "read_csv", "remove_partials",
    "replacing", "sha256_of", "write_arrays", "write_csv", "write_json", "write_text",
]  # fmt: skip
