"""A user's own rules and workflow, beside and around this one."""

import re

import polars as pl
import pytest

from studies import ROOT, Workspace, copy_checkout, fact_study, one_fact_to_count

OWN_RULE = """
rule copy_counts:
    input: "results/counts/facts.parquet"
    output: "mine.parquet"
    shell: "cp {input} {output}"
"""
AROUND = {
    "module": f"module leaklens:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: config\n"
    "use rule * from leaklens as leaklens_*\n",
    "include": f"include: {str(ROOT / 'Snakefile')!r}\nonerror:\n    print('It failed.')\n",
}


@pytest.mark.parametrize("way", ["appended", "include"])
def test_an_ordinary_shell_rule_runs_beside_the_workflows_own(tmp_path, way):
    space = Workspace(tmp_path, root=copy_checkout(tmp_path) if way == "appended" else tmp_path)
    snakefile = tmp_path / "Snakefile"
    start = snakefile.read_text() if way == "appended" else AROUND[way]
    snakefile.write_text(start + OWN_RULE)
    one_fact_to_count(space)
    assert space.run("copy_counts").rules["copy_counts"] == 1
    counts = space.results / "counts/facts.parquet"
    assert (tmp_path / "mine.parquet").read_bytes() == counts.read_bytes()


def test_a_shut_gate_withdraws_the_earlier_clearance_where_no_handler_of_ours_is_called(tmp_path):
    space = fact_study(Workspace(tmp_path, root=tmp_path))
    space.config["tasks"]["facts"]["own_text"] = False
    limit = {"measure": "recovered", "at_most": 4, "tasks": ["facts"]}
    space.config |= {"gate": {"limits": {"few": limit}}, "engine": "reference"}
    pages = [space.results / "report.html", space.results / "signoff.html"]
    for way, prefix in (("module", "leaklens_"), ("include", "")):
        (tmp_path / "Snakefile").write_text(AROUND[way])
        limit["at_most"] = 4
        space.run(f"{prefix}report", f"{prefix}gate")
        assert all(page.exists() for page in pages)
        limit["at_most"] = 0
        space.run(f"{prefix}gate", ok=False)
        assert not any(page.exists() for page in pages), way


def test_the_manuals_step_is_added_in_one_place(tmp_path):
    space = fact_study(Workspace(tmp_path / "study", root=copy_checkout(tmp_path / "checkout")))
    space.config["engine"] = "reference"
    manual = (ROOT / "docs/architecture.md").read_text()
    with (space.root / "workflow/leaklens/pipeline/steps/accuracy.py").open("a") as steps:
        steps.write(re.search(r"```python\n(@Accuracy.*?)```", manual, re.S)[1])
    space.run(cores=2)
    scores = pl.read_parquet(space.results / "scores/facts/tiny/born.parquet")
    lengths = pl.read_csv(space.results / "tables/answer_lengths.csv")
    assert lengths.rows() == [
        ("facts", "tiny", "born", scores["generation"].str.len_chars().mean())
    ]
    record = space.manifest()["outputs"]["tables/answer_lengths.csv"]
    assert list(record["inputs"]) == ["scores/facts/tiny/born.parquet"]
    assert "answer_lengths" in (space.results / "report.html").read_text()
