"""How is a file of training data read and written?"""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.corpus.batch import (
        SUBSET_KEY,
        WRITTEN,
        BadLine,
        Batch,
        Document,
        Edited,
        subset_in,
    )
    from leaklens.corpus.conversations import (
        DIALOGUE_FIELDS,
        ROLE_KEYS,
        TAG_KEYS,
        Turn,
        as_messages,
        role_of_turn,
        template_arguments,
        text_parts,
        turns_in_json,
        turns_of,
        unread_strings,
    )
    from leaklens.corpus.file_names import name_parts, renamed, unused_path
    from leaklens.corpus.formats import format_for, format_named, shard_formats
    from leaklens.corpus.formats.text_files import listed_hashes, listing_shard
    from leaklens.corpus.formats.tokens import NOT_WRITTEN
    from leaklens.corpus.json_lines import JsonBatch
    from leaklens.corpus.mail.archive import Archive, is_mail_file
    from leaklens.corpus.mail.bodies import write_bodies
    from leaklens.corpus.mail.message import Message
    from leaklens.corpus.passes import Edits, Pass, pass_over, pass_over_batches, utf8
    from leaklens.corpus.reading import ALL_FIELDS, REPLY_FIELDS, Encoding, Reading
    from leaklens.corpus.shard import Shard, check_subsets
    from leaklens.corpus.shard_files import Listing, list_files, unread_warning
    from leaklens.corpus.token_batches import joins_turns
    from leaklens.corpus.token_decoding import StoredIds
    from leaklens.corpus.token_names import (
        RANGE_SUFFIX,
        TokenRange,
        files_beside,
        pieces_of,
        range_of,
        tokenizer_files,
    )
    from leaklens.corpus.write import write_shard
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ALL_FIELDS", "DIALOGUE_FIELDS", "NOT_WRITTEN", "RANGE_SUFFIX", "REPLY_FIELDS", "ROLE_KEYS",
    "SUBSET_KEY", "TAG_KEYS", "WRITTEN", "Archive", "BadLine", "Batch", "Document", "Edited",
    "Edits", "Encoding", "JsonBatch", "Listing", "Message", "Pass", "Reading", "Shard", "StoredIds",
    "TokenRange", "Turn", "as_messages", "check_subsets", "files_beside", "format_for",
    "format_named", "is_mail_file", "joins_turns", "list_files", "listed_hashes", "listing_shard",
    "name_parts", "pass_over", "pass_over_batches", "pieces_of", "range_of", "renamed",
    "role_of_turn", "shard_formats", "subset_in", "template_arguments", "text_parts",
    "tokenizer_files", "turns_in_json", "turns_of", "unread_strings", "unread_warning",
    "unused_path", "utf8", "write_bodies", "write_shard",
]  # fmt: skip
