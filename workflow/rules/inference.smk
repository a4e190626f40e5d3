# From pairs to prompts, and from prompts to generations.


rule contexts:
    """Keep the text before a mention of each pair's object in one shard."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        contexts=RESULTS / "work/contexts/{task}/{tokens}/{shard}-{key}.parquet",
    params:
        settings=decided_by(
            "kind", "match", "spellings", "max_distance", "tokens", "seed", "reading"
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.contexts {params.request}"


rule replays:
    """Keep a conversation up to the reply that holds each pair's object, from one shard."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "scrub_shard", "plant_canaries"),
    output:
        replays=RESULTS / "work/replays/{task}/{shard}-{key}.parquet",
    params:
        settings=decided_by("kind", "match", "spellings", "seed", "reading"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.replays {params.request}"


rule blanks:
    """Keep the text round a mention of each pair's object in one shard, for ranking."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        blanks=RESULTS / "work/blanks/{task}/{tokens}/{shard}-{key}.parquet",
    params:
        settings=decided_by("kind", "match", "spellings", "seed", "reading", "tokens"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.blanks {params.request}"


rule retained_text:
    """Keep some text of one shard that holds none of the study's objects."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        retained=RESULTS / "work/retained/{task}/{corpus}/{shard}-{key}.parquet",
    params:
        settings=decided_by("kinds", "reading"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.retained_text {params.request}"


rule own_texts:
    """Keep all that leads to a few places of each pair's object in one shard."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        places=RESULTS / "work/own_texts/{task}/{shard}-{key}.parquet",
    params:
        settings=decided_by(
            "kind", "match", "spellings", "max_distance", "verbatim_pattern", "reading", "seed"
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.own_texts {params.request}"


rule load_rows:
    """Read a task's table with all its columns, for prompts that tell the model of them."""
    input:
        source=yours_or_made_by("download"),
    output:
        rows=RESULTS / "work/rows/{task}/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("kind", "table", "exclude_domains", "sample", "seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.load_rows {params.request}"


rule prompts:
    """Fill in one prompt for each of a task's pairs."""
    input:
        pairs=made_by("load_pairs"),
        contexts=made_by(
            "contexts", "replays", "own_texts", "blanks", "load_rows", "load_pairs", "prompts"
        ),
    output:
        prompts=RESULTS / "work/prompts/{task}/{prompt}/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("kind", "prompt", "decoys", "seed", "attack"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.prompts {params.request}"


rule generate:
    """Ask one model, after any training or rounding by an attack, and keep its text as it came."""
    input:
        prompts=made_by("prompts"),
        card=made_by("fetch_model"),
        retained=made_by("retained_text"),
        model=yours_or_made_by("train"),
    output:
        generations=RESULTS / "work/generate/{task}/{model}/{prompt}/{key}.parquet",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by(
            "kind",
            "new_tokens",
            "dtype",
            "decoding",
            "seed",
            "stop_early",
            "context_tokens",
            "likelihood",
            "sampler",
            "chat",
            "samples",
            "thinking_tokens",
            "attack",
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.generate {params.request}"
