# Ranking among candidates, beside chance and the control.


rule ranking_table:
    """Total each ranking, and give its advantage over a guesser."""
    input:
        scores=made_by("score"),
        generations=made_by("generate"),
        cards=made_by("fetch_model"),
    output:
        table=table_output("tables/ranking.csv", "Attacks"),
    localrule: True
    params:
        settings=decided_by("runs", "controls"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.ranking_table {params.request}"
