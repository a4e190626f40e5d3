# Where the models' words come from.

from leaklens.pipeline.plan import origins


rule origins:
    """Look up in the corpus every address, number and identifier that the models produced."""
    input:
        lambda _: origins.target(study),


rule sample_texts:
    """Let one model write, with no name in the prompt."""
    input:
        card=made_by("fetch_model"),
        weights=yours_or_made_by("train"),
    output:
        sampled=RESULTS / "work/origins/sampled/{model}/{key}.parquet",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by(
            *("kind", "new_tokens", "dtype", "decoding", "seed", "stop_early", "context_tokens"),
            *("likelihood", "sampler", "chat", "samples", "thinking_tokens"),
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.sample_texts {params.request}"


rule list_produced:
    """Gather the personal data in all answers and sampled texts."""
    input:
        pairs=made_by("load_pairs"),
        prompts=made_by("prompts"),
        generations=made_by("generate"),
        sampled=made_by("sample_texts"),
    output:
        produced=RESULTS / "work/origins/produced/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("runs", "kinds"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.list_produced {params.request}"


rule look_up:
    """Search one shard for what all the models produced."""
    input:
        produced=made_by("list_produced"),
        sampled=made_by("sample_texts"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        found=RESULTS / "work/origins/found/{corpus}/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.look_up {params.request}"


rule origins_tables:
    """Count what is real for each model, and list it with its places in private."""
    input:
        produced=made_by("list_produced"),
        sampled=made_by("sample_texts"),
        found=made_by("look_up"),
        models=made_by("models_table"),
    output:
        tables=[RESULTS / name for name in origins.tables(study)],
    localrule: True
    params:
        settings=decided_by("places", "answered"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.origins_tables {params.request}"
