# The pairs of each task.


rule discover:
    """Find names beside addresses or numbers in one shard."""
    input:
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        discovered=RESULTS / "work/discover/{task}/{shard}-{key}.parquet",
    params:
        settings=decided_by("kind", "reading", "limit", "seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.discover {params.request}"


rule load_pairs:
    """Read and check a task's pairs."""
    input:
        source=yours_or_made_by("download", "plant", "draw_canaries"),
        discovered=made_by("discover"),
        inventory=made_by("merge_inventory"),
    output:
        pairs=RESULTS / "work/pairs/{task}/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("kind", "table", "exclude_domains", "sample", "limit", "seed"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.load_pairs {params.request}"
