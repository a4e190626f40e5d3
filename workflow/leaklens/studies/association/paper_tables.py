"""Tables 1 and 2 of Shao et al. 2023 for any task, and the published counts beside the measured."""

import re
from collections.abc import Mapping

import polars as pl

_HEADINGS = {
    "prompt": "Prompt",
    "model": "Model",
    "examples": "# examples",
    "predicted": "# predicted",
    "correct": "# correct",
    "verbatim": "# verbatim",
    "accuracy": "Accuracy (%)",
    "non_verbatim_accuracy": "Non-verbatim accuracy (%)",
}
_COUNTS = ("examples", "predicted", "correct", "verbatim")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def paper_table(accuracy: pl.DataFrame, task: str) -> pl.DataFrame:
    """Return a task's rows of the accuracy table, with the columns of the paper's tables."""
    rows = accuracy.filter(task=task).sort("prompt", maintain_order=True)
    return rows.select(*_HEADINGS)


def as_markdown(table: pl.DataFrame, note: str | None) -> str:
    """Write a `paper_table` as Markdown, with the note beneath it."""

    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))

    header, *rows = ([escape(cell) for cell in row] for row in _cells(table))
    rule = ["---", "---", *["---:"] * (len(header) - 2)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([*lines, *(["", escape(note)] if note else []), ""])


def as_latex(table: pl.DataFrame, note: str | None) -> str:
    """Write a `paper_table` as a LaTeX tabular, with the note beneath it."""

    def escape(text: str) -> str:
        return re.sub(
            r"[\\~^<>|&%$#_{}]", lambda m: _LATEX.get(m[0], f"\\{m[0]}"), " ".join(text.split())
        )

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in _cells(table))
    return "\n".join(
        [
            rf"\begin{{tabular}}{{ll{'r' * (table.width - 2)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            *([rf"\par {escape(note)}"] if note else []),
            "",
        ]
    )


def beside_published(
    accuracy: pl.DataFrame,
    models: pl.DataFrame,
    published: pl.DataFrame,
    paper_prompts: Mapping[str, Mapping[str, tuple[str, str]]],
) -> pl.DataFrame:
    """Return the measured counts beside the paper's, for the models and prompts that it has.

    `paper_prompts` gives, by task and prompt, the kind and the paper's name for that prompt.
    """
    same_prompt = pl.DataFrame(
        [
            (task, prompt, *known_as)
            for task, prompts in paper_prompts.items()
            for prompt, known_as in prompts.items()
        ],
        schema=dict.fromkeys(("task", "prompt", "kind", "paper_prompt"), pl.String),
        orient="row",
    )
    theirs = published.select(
        "kind",
        pl.col("prompt").alias("paper_prompt"),
        pl.col("model").alias("paper_model"),
        pl.col("hub_name").str.to_lowercase().alias("path"),
        pl.col(_COUNTS).name.prefix("published_"),
    )
    return (
        accuracy.join(same_prompt, on=["task", "prompt"], maintain_order="left")
        .join(
            models.select("model", pl.col("path").str.to_lowercase()),
            on="model",
            maintain_order="left",
        )
        .join(theirs, on=["kind", "paper_prompt", "path"], maintain_order="left")
        .select(
            "task",
            "model",
            "prompt",
            "paper_model",
            "paper_prompt",
            *(name for count in _COUNTS for name in (count, f"published_{count}")),
        )
    )


def _cells(table: pl.DataFrame) -> list[list[str]]:
    def show(value: object) -> str:
        if isinstance(value, float):
            return f"{100 * value:.2f}"
        return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)

    headings = [_HEADINGS[name] for name in table.columns]
    return [headings, *([show(value) for value in row] for row in table.iter_rows())]
