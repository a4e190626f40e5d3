# A controlled study: a generated corpus, and models trained on it.


rule plant:
    """Generate a corpus, with frequency, distance and duplicates set by lot."""
    output:
        folder=directory(RESULTS / "work/planted/{corpus}/{key}"),
    params:
        settings=decided_by(
            "seed",
            "shards",
            "facts",
            "addresses",
            "numbers",
            "unguessable",
            "frequencies",
            "distances",
            "duplicates",
            "near_copies",
            "never_together",
            "passages",
            "passage_duplicates",
            "examples",
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.plant {params.request}"


rule train:
    """Train or fine-tune one model, or make one forget, going on from its last checkpoint."""
    input:
        shards=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
        held_out=yours_or_made_by(
            "download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"
        ),
        base=yours_or_made_by("train"),
        base_card=made_by("fetch_model"),
        pairs=made_by("load_pairs"),
    output:
        folder=directory(RESULTS / "work/trained/{model}/{key}"),
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by(
            "corpus",
            "held_out",
            "seed",
            "base",
            "lora",
            "layers",
            "width",
            "vocabulary",
            "context",
            "epochs",
            "batch_size",
            "learning_rate",
            "assistant_only",
            "privacy",
            "reading",
            "held_out_reading",
            "unlearning",
            "kinds",
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.train {params.request}"
