# What each attack got. The attacks themselves run in the rules of inference.smk.


rule attacks_table:
    """Total the disclosures of each attack, and draw them against its effort."""
    input:
        generations=made_by("generate"),
        pairs=made_by("load_pairs"),
        cards=made_by("fetch_model"),
        models=made_by("models_table"),
        disclosures=made_by("judge"),
    output:
        table=table_output("tables/attacks.csv", "Attacks"),
        figures=figure_outputs("figures/disclosed_vs_effort", category="Attacks"),
    localrule: True
    params:
        settings=decided_by("runs", "kinds", "controls", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.attacks_table {params.request}"
