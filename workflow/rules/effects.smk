# What made the models of a controlled study leak, and what stops it.

from leaklens.pipeline.plan import effects


rule controlled:
    """The tables and figures of the controlled study alone."""
    input:
        lambda _: effects.published(study),


rule planted_counts:
    """Hold the counts against what was planted."""
    input:
        counts=made_by("merge_counts"),
        planted=made_by("plant"),
    output:
        table=table_output("tables/planted_counts.csv"),
    localrule: True
    params:
        settings=decided_by("distances", "thresholds"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.planted_counts {params.request}"


rule planted_effects:
    """Show what planted frequency, distance and duplicates cause."""
    input:
        scores=made_by("score"),
        models=made_by("models_table"),
        planted=made_by("plant"),
    output:
        effects=table_output("tables/planted_effects.csv"),
        odds=table_output("tables/planted_odds.csv"),
        figures=figure_outputs("figures/accuracy_vs_planted", category="Controlled study"),
    localrule: True
    params:
        settings=decided_by("runs", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.planted_effects {params.request}"


rule training_table:
    """List the trained models with their held-out loss."""
    input:
        folders=made_by("train"),
    output:
        table=table_output("tables/training.csv"),
    localrule: True
    params:
        settings=decided_by("mitigations"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.training_table {params.request}"


rule mitigations:
    """Set each trained model's leakage against its held-out loss."""
    input:
        scores=made_by("score"),
        chosen=made_by("choose_pairs"),
        models=made_by("models_table"),
        folders=made_by("train"),
    output:
        table=table_output("tables/mitigations.csv"),
        figures=figure_outputs("figures/leakage_vs_loss", category="Controlled study"),
    localrule: True
    params:
        settings=decided_by("runs", "chosen_for", "mitigations", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.mitigations {params.request}"
