from pathlib import Path

from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import check_subsets
from leaklens.studies.membership.documents import choose_documents
from leaklens.studies.membership.schemas import DOCUMENTS, GATHERED


def run(
    members: list[Path],
    non_members: list[Path],
    size: int | None,
    readings: list[Reading],
    documents: Path,
) -> None:
    for reading, files in zip(readings, (members, non_members), strict=True):
        check_subsets(reading, map(GATHERED.notes, files))
    DOCUMENTS.write(choose_documents(members, non_members, size), documents, private=True)
