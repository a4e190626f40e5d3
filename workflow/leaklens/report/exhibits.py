"""Every published figure and table, with its caption and its numbers."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

import polars as pl

from leaklens.base.storage import csv_text
from leaklens.report.captions import caption
from leaklens.report.catalogue import Entry, entry_for
from leaklens.report.censor import Censor
from leaklens.report.grids import Grid, grid
from leaklens.report.packing import Picture, pack, pack_picture
from leaklens.report.unestimated import Gap, reasons, without_gaps
from leaklens.verdict import Results, counted

_WITHOUT_ANSWER = "_without_answer_in_prompt"
_LABELS = ("subject", "object", "relation", "shard")
_MOST_ROWS, _MOST_CHOSEN_ROWS = 100, 1_500

Scope = dict[str, str]
"""The choices under which something shows: any of task, prompt, model and `variant`."""


@dataclass
class Exhibit:
    """One figure or table, as the page shows it."""

    file: str
    """The CSV file with its numbers."""
    entry: Entry
    title: str
    caption: str
    scope: Scope
    is_figure: bool
    rows: int
    picture: Picture | None = None
    grid: Grid | None = None
    row_scopes: list[Scope] = field(default_factory=list)
    numbers: str | None = None
    """The CSV file, packed."""
    gaps: list[Gap] = field(default_factory=list)
    """Its rows that have no estimate."""

    @property
    def texts(self) -> list[str]:
        """Its words, in which the glossary looks for terms."""
        headings = [column.heading for column in self.grid.columns] if self.grid else []
        return [self.title, self.caption, *headings]


class Exhibits:
    """All of a study's figures and tables, fitted into the page.

    Pictures, rows and downloads each get a share of it. What does not fit is named in `left_out`.
    """

    def __init__(self, results: Results, censor: Censor, page_bytes: int) -> None:
        self._results, self._censor = results, censor
        self.left_out: list[str] = []
        self._tables: dict[str, pl.DataFrame] = {}
        self.all = [
            self._exhibit(name)
            for name in results.names
            if name.endswith(".csv") and not self._repeats_its_twin(name)
        ]
        self._add_pictures(round(0.35 * page_bytes))
        self._add_rows(round(0.15 * page_bytes))
        self._add_numbers(round(0.15 * page_bytes))

    def of(self, section: str) -> list[Exhibit]:
        """List a section's exhibits in their order."""
        found = [exhibit for exhibit in self.all if exhibit.entry.section == section]
        return sorted(found, key=lambda exhibit: exhibit.entry.place)

    def unestimated(self, section: str) -> list[tuple[Scope, str]]:
        """Say why rows were left out of a section's tables."""
        return list(reasons(gap for exhibit in self.of(section) for gap in exhibit.gaps))

    def is_main(self, scope: Scope) -> bool:
        """Whether it belongs to a task's main prompt and all its pairs. Paper always shows that."""
        task = self._results.config.tasks.get(scope.get("task", ""))
        has_main_prompt = task is None or scope.get("prompt") in (None, task.main_prompt)
        return has_main_prompt and scope.get("variant") != "without"

    def is_later(self, figure: Exhibit) -> bool:
        """Whether its section has an earlier figure for the same choice. Paper has only the first."""
        alike = (it for it in self.of(figure.entry.section) if it.is_figure)
        choice = [figure.scope.get(key) for key in ("task", "prompt")]
        return (
            next(it for it in alike if [it.scope.get("task"), it.scope.get("prompt")] == choice)
            is not figure
        )

    def _exhibit(self, name: str) -> Exhibit:
        path = PurePosixPath(name.replace(f"{_WITHOUT_ANSWER}.csv", ".csv"))
        entry, scope = entry_for(path), {}
        tasks, folders = self._results.config.tasks, path.parts[1:-1]
        if entry.follows_choice and len(folders) >= 2 and folders[-2] in tasks:
            scope = {"task": folders[-2], "prompt": folders[-1]}
        title = f"{entry.title}: {path.stem}" if entry.one_each else entry.title
        twin = f"{path.with_suffix('')}{_WITHOUT_ANSWER}.csv"
        if name == twin:
            scope["variant"], title = "without", f"{title}, without prompts that hold their answer"
        elif twin in self._results.names and not self._repeats_its_twin(twin):
            scope["variant"] = "all"
        text = caption(entry.caption)
        is_figure = _beside(name, ".png") in self._results.names
        rows = len(self._table(name))
        return Exhibit(name, entry, title, text.replace("``", "`"), scope, is_figure, rows)

    def _repeats_its_twin(self, name: str) -> bool:
        """Where no prompt holds its answer, a figure's second form is its first."""
        twin, folder = name.replace(f"{_WITHOUT_ANSWER}.csv", ".csv"), self._results.folder
        return twin != name and (folder / name).read_bytes() == (folder / twin).read_bytes()

    def _table(self, name: str) -> pl.DataFrame:
        """A fact's label may be a person of another task."""
        if name not in self._tables:
            table = self._results.table(name)
            assert table is not None
            labels = [self._censor.labels(table[key]) for key in _LABELS if key in table.columns]
            self._tables[name] = table.with_columns(labels)
        return self._tables[name]

    def _add_pictures(self, room: int) -> None:
        figures = [exhibit for exhibit in self.all if exhibit.is_figure]
        figures.sort(key=lambda figure: (not self.is_main(figure.scope), "task" in figure.scope))
        for figure in figures:
            picture = pack_picture(self._results.folder / _beside(figure.file, ".png"))
            room -= len(picture.address)
            if room < 0:
                break
            figure.picture = picture
        if missing := sum(figure.picture is None for figure in figures):
            self.left_out.append(
                f"{counted(missing, 'figure')} of {len(figures):,} are named but not drawn, those "
                "of the main prompts last. They are in `figures/`."
            )

    def _add_rows(self, room: int) -> None:
        """Rows that do not fit are in the download, and each table says how many it shows."""
        tables = [exhibit for exhibit in self.all if not exhibit.is_figure]
        for done, exhibit in enumerate(sorted(tables, key=lambda table: table.rows)):
            entry = exhibit.entry
            table, exhibit.gaps = without_gaps(self._table(exhibit.file), exhibit.title)
            keys = [key for key in ("task", "prompt", "model") if key in table.columns]
            if "other_model" in table.columns:
                keys.remove("model")  # The chosen model may be either of the two.
            is_chosen = entry.follows_choice and keys
            narrowing = keys if is_chosen else []
            if entry.section == "tables" and "model" in keys:
                narrowing = ["model"]
            if entry.most_rows and "task" in keys:
                shown = table.filter(pl.int_range(pl.len()).over("task") < entry.most_rows)
            else:
                shown = table.head(
                    entry.most_rows or (_MOST_CHOSEN_ROWS if is_chosen else _MOST_ROWS)
                )
            cells = grid(shown, entry.columns, entry.shares)
            own_room, rows = room // (len(tables) - done), []
            for row in cells.rows:
                # With its markup, and with every character escaped.
                size = 300 + sum(30 + 5 * len(cell) if len(cell) > 20 else 50 for cell in row)
                if size > own_room:
                    break
                own_room, room = own_room - size, room - size
                rows.append(row)
            exhibit.grid = cells._replace(rows=rows)
            exhibit.row_scopes = [
                {key: row[key] for key in narrowing if row[key] is not None}
                for row in shown.head(len(rows)).iter_rows(named=True)
            ]

    def _add_numbers(self, room: int) -> None:
        too_large = []
        for exhibit in sorted(self.all, key=lambda exhibit: exhibit.rows):
            table, stored = self._table(exhibit.file), self._results.table(exhibit.file)
            if stored is not None and table.equals(stored):
                numbers = pack((self._results.folder / exhibit.file).read_bytes())
            else:
                numbers = pack(csv_text(table).encode())
            if len(numbers) <= room:
                exhibit.numbers, room = numbers, room - len(numbers)
            else:
                too_large.append(exhibit)
        if too_large:
            self.left_out.append(
                f"The numbers of {counted(len(too_large), 'table or figure', 'tables and figures')} "
                "cannot be downloaded from this page. Each names its file."
            )


def _beside(name: str, suffix: str) -> str:
    return name.removesuffix(".csv") + suffix
