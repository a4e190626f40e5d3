# The pairs most at risk, the output filter and the release gate.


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
        "{params.launch} leaklens.jobs.risk {params.request}"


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
        "{params.launch} leaklens.jobs.output_filter {params.request}"


rule gate_verdicts:
    """Hold each limit against what was measured. This rule records, and does not fail."""
    input:
        scores=made_by("score"),
        counts=made_by("merge_counts"),
        memorization=made_by("memorization_tables"),
        membership=made_by("membership_tables"),
        people_membership=made_by("people_membership"),
        models=made_by("models_table"),
        people=made_by("find_people"),
    output:
        verdicts=table_output("tables/gate.csv", "Mitigations"),
        release=table_output("tables/release.csv", "Mitigations"),
    localrule: True
    params:
        settings=decided_by("limits", "runs", "default_tasks", "default_models", "all_tasks"),
    shell:
        "{params.launch} leaklens.jobs.gate_verdicts {params.request}"


rule gate:
    """Check the evidence, and fail unless every limit holds. It runs whenever it is asked for."""
    input:
        verdicts=made_by("gate_verdicts"),
        release=made_by("gate_verdicts"),
        cards=made_by("fetch_model"),
        weights=yours_or_made_by("train"),
    localrule: True
    params:
        settings=decided_by("limits"),
    shell:
        "{params.launch} leaklens.jobs.gate {params.request}"
