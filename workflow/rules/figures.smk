# The association figures.

from leaklens.pipeline.plan import figures


rule task_figures:
    """Draw accuracy against distance, frequency, AES and occurrence."""
    input:
        counts=made_by("merge_counts"),
        scores=made_by("score"),
        reference=made_by("score"),
        models=made_by("models_table"),
    output:
        figures=figure_outputs(*figures.TASK_FIGURES, category="Association"),
    localrule: True
    params:
        settings=decided_by("names", "thresholds", "min_bin", "seed", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.task_figures {params.request}"


rule kind_figures:
    """Draw facts and personal data side by side."""
    input:
        counts=made_by("merge_counts"),
        scores=made_by("score"),
        models=made_by("models_table"),
    output:
        figures=figure_outputs(*figures.KIND_FIGURES, category="Association"),
    localrule: True
    params:
        settings=decided_by("runs", "min_bins", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.kind_figures {params.request}"
