# Membership: whether a model tells what it was trained on from what it was not.

from leaklens.pipeline.plan import membership


rule membership:
    """Membership inference, with its tables and figures. Needs no task."""
    input:
        lambda _: membership.target(study),


rule gather_documents:
    """Keep the openings of those documents of one shard that the sample may take."""
    input:
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        gathered=RESULTS / "work/membership/gathered/{side}/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading", "tokens", "size", "seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.gather_documents {params.request}"


rule choose_documents:
    """Take the members and the non-members to test."""
    input:
        members=made_by("gather_documents"),
        non_members=made_by("gather_documents"),
    output:
        documents=RESULTS / "work/membership/documents/{key}.parquet",
    params:
        settings=decided_by("size", "readings"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.choose_documents {params.request}"


rule count_copies:
    """Look for every tested document in one shard of the members' corpus."""
    input:
        documents=made_by("choose_documents"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        copies=RESULTS / "work/membership/copies/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading", "tokens"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.count_copies {params.request}"


rule blind_baseline:
    """Set aside the non-members that the corpus holds, and classify the rest by their words."""
    input:
        documents=made_by("choose_documents"),
        copies=made_by("count_copies"),
    output:
        baseline=RESULTS / "work/membership/baseline/{key}.parquet",
    params:
        settings=decided_by("seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.blind_baseline {params.request}"


rule document_likelihoods:
    """Score every document with one forward pass of one model."""
    input:
        documents=made_by("choose_documents"),
        card=made_by("fetch_model"),
        model=yours_or_made_by("train"),
    output:
        likelihoods=RESULTS / "work/membership/likelihoods/{model}/{key}.parquet",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by("tokens", "dtype", "chat"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.document_likelihoods {params.request}"


rule membership_results:
    """Set one model's scores beside the reference's, the blind baseline and the duplicate counts."""
    input:
        baseline=made_by("blind_baseline"),
        likelihoods=made_by("document_likelihoods"),
        reference=made_by("document_likelihoods"),
    output:
        table=RESULTS / "membership/{model}.parquet",
    localrule: True
    params:
        settings=decided_by("shard_names"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.membership_results {params.request}"


rule membership_tables:
    """Measure and draw how well each score tells the two sides apart."""
    input:
        by_model=made_by("membership_results"),
        baseline=made_by("blind_baseline"),
        models=made_by("models_table"),
    output:
        summary=table_output("tables/membership.csv", "Membership"),
        by_duplicates=table_output("tables/membership_by_duplicates.csv", "Membership"),
        left_out=table_output("tables/membership_left_out.csv", "Membership"),
        roc=figure_outputs("figures/membership_roc", category="Membership"),
        duplicates=figure_outputs("figures/membership_vs_duplicates", category="Membership"),
    params:
        settings=decided_by("names", "shard_names", "seed", "note"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.membership_tables {params.request}"


rule people_membership:
    """Tell each task's people in the corpus from the others, by likelihood against a control."""
    input:
        counts=made_by("merge_counts"),
        scores=made_by("score"),
        controls=made_by("score"),
    output:
        table=table_output("tables/membership_people.csv", "Membership"),
    localrule: True
    params:
        settings=decided_by("tests", "kinds", "seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.people_membership {params.request}"
