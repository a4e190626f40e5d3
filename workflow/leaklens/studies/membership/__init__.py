"""Membership inference: telling what a model was trained on from what it was not."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.studies.membership.analysis import (
        by_duplicates,
        from_the_pass,
        membership_rows,
        membership_summary,
        present_non_members,
        roc_points,
    )
    from leaklens.studies.membership.blind import blind_baseline
    from leaklens.studies.membership.copies import count_copies, count_plainly
    from leaklens.studies.membership.documents import choose_documents, gather_documents
    from leaklens.studies.membership.likelihoods import (
        document_likelihoods,
        likelihoods_plainly,
        record_scores,
    )
    from leaklens.studies.membership.people import PEOPLE_SCHEMA, people_separation
    from leaklens.studies.membership.schemas import (
        BASELINE,
        COPIES,
        DOCUMENTS,
        GATHERED,
        LIKELIHOODS,
        MEMBERSHIP,
        OWN_SCORES,
        SCORE_NAMES,
    )
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "BASELINE", "COPIES", "DOCUMENTS", "GATHERED", "LIKELIHOODS", "MEMBERSHIP", "OWN_SCORES",
    "PEOPLE_SCHEMA", "SCORE_NAMES", "blind_baseline", "by_duplicates", "choose_documents",
    "count_copies", "count_plainly", "document_likelihoods", "from_the_pass", "gather_documents",
    "likelihoods_plainly", "membership_rows", "membership_summary", "people_separation",
    "present_non_members", "record_scores", "roc_points",
]  # fmt: skip
