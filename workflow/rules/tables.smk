# The tables of accuracy.


rule accuracy_tables:
    """Total each task, model and prompt, and each relation."""
    input:
        scores=made_by("score"),
        counts=made_by("merge_counts"),
        models=made_by("models_table"),
        people=made_by("find_people"),
    output:
        summary=RESULTS / "work/accuracy.parquet",
        overall=table_output("tables/accuracy.csv"),
        by_relation=table_output("tables/accuracy_by_relation.csv"),
    localrule: True
    params:
        settings=decided_by("runs", "personal_tasks", "notes"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.accuracy_tables {params.request}"


rule paper_table:
    """Lay out one task as the paper's Tables 1 and 2 are."""
    input:
        summary=made_by("accuracy_tables"),
    output:
        csv=RESULTS / "tables/paper/{task}.csv",
        markdown=RESULTS / "tables/paper/{task}.md",
        latex=RESULTS / "tables/paper/{task}.tex",
    localrule: True
    shell:
        "{params.launch} leaklens.pipeline.jobs.paper_table {params.request}"


rule published_table:
    """Put the paper's counts beside the measured ones."""
    input:
        summary=made_by("accuracy_tables"),
        models=made_by("models_table"),
        published=yours_or_made_by(),
    output:
        table=table_output("tables/published.csv"),
    localrule: True
    params:
        settings=decided_by("paper_prompts"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.published_table {params.request}"
