# What the models learned of the canaries.


rule recount_canaries:
    """Count the canaries in one shard of the corpus that a model was really trained on."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        offsets=RESULTS / "work/canaries/{task}/recount/{corpus}/{shard}-{key}.parquet",
    params:
        settings=decided_by(
            "kind", "match", "spellings", "max_distance", "verbatim_pattern", "reading"
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.recount_canaries {params.request}"


rule score_canaries:
    """Give the log-probability of each secret and of its references."""
    input:
        drawn=made_by("draw_canaries"),
        card=made_by("fetch_model"),
        weights=yours_or_made_by("train"),
    output:
        scores=RESULTS / "work/canaries/{corpus}/scores/{model}/{key}.parquet",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by("references", "dtype", "conversations", "chat"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.score_canaries {params.request}"


rule canary_tables:
    """Give disclosure and exposure by the number of copies, and the lower bound on epsilon."""
    input:
        drawn=made_by("draw_canaries"),
        scans=made_by("scan", "recount_canaries"),
        scores=made_by("score_canaries"),
        counts=made_by("merge_counts"),
        models=made_by("models_table"),
        disclosures=made_by("judge"),
    output:
        by_copies=table_output("tables/canaries.csv", "Canaries"),
        epsilon=table_output("tables/epsilon.csv", "Canaries"),
        figures=figure_outputs("figures/exposure_vs_copies", category="Canaries"),
    localrule: True
    params:
        settings=decided_by("trials"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.canary_tables {params.request}"
