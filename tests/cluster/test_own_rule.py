"""A user's own rule, submitted beside the workflow's."""

import pytest

from studies import ROOT, Workspace, one_fact_to_count

pytestmark = pytest.mark.slow

OWN_RULE = """
rule copy_counts:
    input: "results/counts/facts.parquet"
    output: "mine.parquet"
    resources: slurm_partition="cpu", mem_mb=500, runtime=2
    shell: "cp {input} {output}"
"""


def test_an_ordinary_shell_rule_runs_on_a_node(cluster, tmp_path):
    space = Workspace(tmp_path, root=tmp_path)
    (tmp_path / "Snakefile").write_text(f"include: {str(ROOT / 'Snakefile')!r}{OWN_RULE}")
    one_fact_to_count(space)
    space.run("copy_counts", *cluster.PROFILE, env=cluster.env, cores=None)
    counts = space.results / "counts/facts.parquet"
    assert (tmp_path / "mine.parquet").read_bytes() == counts.read_bytes()
    assert cluster.submissions(space)[-1]["Comment"] == "rule_copy_counts"
