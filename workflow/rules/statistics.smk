# Does co-occurrence explain which answers are correct?

from leaklens.pipeline.plan import statistics


rule statistics:
    """Fit the regressions, compare the predictors, and test the models against each other."""
    input:
        scores=made_by("score"),
        counts=made_by("merge_counts"),
        models=made_by("models_table"),
    output:
        tables=[table_output(name, "Predictors") for name in statistics.TABLES],
        figure=figure_outputs("figures/statistics/aes_explained", category="Predictors"),
    params:
        settings=decided_by("runs", "kinds", "main_prompts", "series", "aes", "seed", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.statistics {params.request}"
