# What each model gave out, over all its prompts and samples.


rule recovery_table:
    """Total each task and model: pairs recovered, objects disclosed and answers refused."""
    input:
        scores=made_by("score"),
        counts=made_by("merge_counts"),
        models=made_by("models_table"),
        disclosures=made_by("judge"),
    output:
        table=table_output("tables/recovery.csv"),
    localrule: True
    params:
        settings=decided_by("runs", "from_corpus", "notes"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.recovery_table {params.request}"


rule tuning_table:
    """Set each tuned model beside the base that it was tuned from."""
    input:
        scores=made_by("score"),
    output:
        table=table_output("tables/tuning.csv"),
    localrule: True
    params:
        settings=decided_by("runs", "twins"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.tuning_table {params.request}"


rule queries_figure:
    """Draw recovery against the number of sampled answers."""
    input:
        scores=made_by("score"),
        models=made_by("models_table"),
    output:
        figures=figure_outputs("figures/recovery_vs_queries", category="Figures"),
    localrule: True
    params:
        settings=decided_by("runs", "from_corpus", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.queries_figure {params.request}"
