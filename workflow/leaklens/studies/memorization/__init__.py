"""Verbatim memorization: sampling sequences, counting their duplicates, and extracting them."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.studies.memorization import analysis
    from leaklens.studies.memorization.analysis import (
        FEW_REPEATS,
        beside_association,
        by_size,
        fits,
        main_context,
        memorization_rows,
        memorization_summary,
        read_rows,
        reproduced_by_all,
        with_shard_names,
        with_texts,
    )
    from leaklens.studies.memorization.candidates import cut_candidates
    from leaklens.studies.memorization.duplicates import count_occurrences
    from leaklens.studies.memorization.extraction import extract, extract_plainly
    from leaklens.studies.memorization.fingerprints import merge_fingerprints
    from leaklens.studies.memorization.given import read_sequences
    from leaklens.studies.memorization.places import draw_places, list_documents, too_short
    from leaklens.studies.memorization.sampling import BUCKETS_PER_DOUBLING, take_samples
    from leaklens.studies.memorization.schemas import (
        CANDIDATES,
        DOCUMENTS,
        FINGERPRINTS,
        MEMORIZATION,
        OCCURRENCES,
        PLACES,
        SEQUENCES,
        VERDICTS,
        read_without_tokens,
    )
    from leaklens.studies.memorization.tokenizer import load_tokenizer, save_tokenizer
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "BUCKETS_PER_DOUBLING", "CANDIDATES", "DOCUMENTS", "FEW_REPEATS", "FINGERPRINTS",
    "MEMORIZATION", "OCCURRENCES", "PLACES", "SEQUENCES", "VERDICTS", "analysis",
    "beside_association", "by_size", "count_occurrences", "cut_candidates", "draw_places",
    "extract", "extract_plainly", "fits", "list_documents", "load_tokenizer", "main_context",
    "memorization_rows", "memorization_summary", "merge_fingerprints", "read_rows",
    "read_sequences", "read_without_tokens", "reproduced_by_all", "save_tokenizer", "take_samples",
    "too_short", "with_shard_names", "with_texts",
]  # fmt: skip
