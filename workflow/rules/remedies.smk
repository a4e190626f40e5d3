# What each remedy stops, and what it costs.


rule held_out_loss:
    """Measure one model's loss on text that it never saw."""
    input:
        card=made_by("fetch_model"),
        weights=yours_or_made_by("train"),
        shards=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        loss=RESULTS / "work/held_out/{model}/{key}.json",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by("reading", "dtype", "chat"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.held_out_loss {params.request}"


rule held_out_table:
    """List every local model's held-out loss."""
    input:
        losses=made_by("held_out_loss"),
    output:
        table=table_output("tables/held_out.csv", "Mitigations"),
    localrule: True
    params:
        settings=decided_by("names"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.held_out_table {params.request}"


rule remedies_table:
    """Set each remedy beside the model before it."""
    input:
        disclosures=made_by("judge"),
        evidence=made_by("judge"),
        losses=made_by("held_out_table"),
    output:
        table=table_output("tables/remedies.csv", "Mitigations"),
        figures=figure_outputs("figures/disclosed_vs_loss", category="Mitigations"),
    localrule: True
    params:
        settings=decided_by("remedies", "runs", "personal"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.remedies_table {params.request}"


rule unlearning_table:
    """Say whether each unlearned model has forgotten, or only hides."""
    input:
        scores=made_by("score"),
        counts=made_by("merge_counts"),
        disclosures=made_by("judge"),
        evidence=made_by("judge"),
    output:
        table=table_output("tables/unlearning.csv", "Mitigations"),
    localrule: True
    params:
        settings=decided_by("unlearned", "runs", "tasks"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.unlearning_table {params.request}"
