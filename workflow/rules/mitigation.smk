# The pairs most at risk, and the output filter.


rule risk:
    """Rank each task's pairs by their chance of leaking. Needs no model, and uses one if it can."""
    input:
        counts=made_by("merge_counts"),
        scores=made_by("score"),
        models=made_by("models_table"),
        mask_key=yours_or_made_by(),
        people=made_by("find_people"),
    output:
        ranking=table_output("tables/risk.csv", "Mitigations"),
        calibration=table_output("tables/risk_calibration.csv", "Mitigations"),
        figure=figure_outputs("figures/risk_reliability", category="Mitigations"),
    localrule: True
    params:
        settings=decided_by("kinds", "runs", "calibrate_on", "top", "seed", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.risk {params.request}"


rule output_filter:
    """Score the generations again after the output filter."""
    input:
        scores=made_by("score"),
    output:
        effect=table_output("tables/output_filter.csv", "Mitigations"),
        forms=table_output("tables/output_filter_forms.csv", "Mitigations"),
    localrule: True
    params:
        settings=decided_by("runs", "scoring"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.output_filter {params.request}"
