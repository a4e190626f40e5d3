"""What every other package needs: errors, atomic files, versioned tables, progress and intervals."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.base import downloads, limits, locations, storage, text, uncertainty
    from leaklens.base.compression import (
        COMPRESSIONS,
        DAMAGE,
        ZSTD,
        buffered,
        compression_of,
        damaged,
        open_decompressed,
        read_at_most,
        read_head,
    )
    from leaklens.base.downloads import download, public_address
    from leaklens.base.encoding import (
        decode_text,
        detected_encoding,
        encoding_of,
        known_encoding,
        read_text,
        warn_if_guessed,
    )
    from leaklens.base.errors import InputError
    from leaklens.base.extras import advice_if_missing, needs_sentencepiece, require_extra
    from leaklens.base.faults import fault_in, faults_named, machines_fault
    from leaklens.base.grouping import in_groups
    from leaklens.base.names import DOWNLOAD_PREFIX, NAME_PATTERN, Name, WrittenPath
    from leaklens.base.pool import Pool
    from leaklens.base.progress import WATCHED, Progress, report_as, report_end
    from leaklens.base.provenance import (
        PUBLISHED_FOLDERS,
        Earlier,
        Provenance,
        Record,
        SourceRecord,
        measure,
    )
    from leaklens.base.settings import DESCRIBE_FIELDS, Settings, content_key, seeded_rank
    from leaklens.base.software import VERSION, code_state, package_versions
    from leaklens.base.validation import refusal, section_in, suggest, unknown_names, validate
    from leaklens.base.yaml_file import read_yaml
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "COMPRESSIONS", "DAMAGE", "DESCRIBE_FIELDS", "DOWNLOAD_PREFIX", "NAME_PATTERN",
    "PUBLISHED_FOLDERS", "VERSION", "WATCHED", "ZSTD", "Earlier", "InputError", "Name", "Pool",
    "Progress", "Provenance", "Record", "Settings", "SourceRecord", "WrittenPath",
    "advice_if_missing", "buffered", "code_state", "compression_of", "content_key", "damaged",
    "decode_text", "detected_encoding", "download", "downloads", "encoding_of", "fault_in",
    "faults_named", "in_groups", "known_encoding", "limits", "locations", "machines_fault",
    "measure", "needs_sentencepiece", "open_decompressed", "package_versions", "public_address",
    "read_at_most", "read_head", "read_text", "read_yaml", "refusal", "report_as", "report_end",
    "require_extra", "section_in", "seeded_rank", "storage", "suggest", "text", "uncertainty",
    "unknown_names", "validate", "warn_if_guessed",
]  # fmt: skip
