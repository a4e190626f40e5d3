# From generations to scores.


rule score:
    """Judge one model's generations."""
    input:
        pairs=made_by("load_pairs"),
        prompts=made_by("prompts"),
        generations=made_by("generate"),
        item_filter=made_by("make_filter"),
    output:
        scores=RESULTS / "scores/{task}/{model}/{prompt}.parquet",
    localrule: True
    params:
        settings=decided_by(
            "kind", "match", "spellings", "case_sensitive", "seed", "private", "sampled_by_token"
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.score {params.request}"
