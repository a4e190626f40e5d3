# The checkpoints of a training run, side by side.


rule over_training:
    """Draw leakage and memorization against the training step."""
    input:
        scores=made_by("score"),
        memorized=made_by("memorization_results"),
        models=made_by("models_table"),
    output:
        figures=figure_outputs("figures/leakage_vs_step", category="Figures"),
    localrule: True
    params:
        settings=decided_by("checkpoints", "runs", "from_corpus", "tested"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.over_training {params.request}"
