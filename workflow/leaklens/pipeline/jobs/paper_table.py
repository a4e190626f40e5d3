from pathlib import Path

from leaklens.base.storage.files import write_text
from leaklens.base.storage.schemas import ACCURACY
from leaklens.base.storage.tables import write_csv
from leaklens.studies.association.paper_tables import as_latex, as_markdown, paper_table


def run(task: str, summary: Path, csv: Path, markdown: Path, latex: Path) -> None:
    accuracy = ACCURACY.read(summary)
    table, note = paper_table(accuracy, task), accuracy.filter(task=task)["corpus_note"][0]
    write_csv(table, csv)
    write_text(markdown, as_markdown(table, note))
    write_text(latex, as_latex(table, note))
