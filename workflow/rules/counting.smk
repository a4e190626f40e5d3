# From shards to counts.


rule scan:
    """Find where each pair's labels stand near each other in one shard."""
    input:
        pairs=made_by("load_pairs"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        offsets=RESULTS / "work/scan/{task}/{shard}-{key}.parquet",
    params:
        settings=decided_by(
            "kind", "match", "spellings", "max_distance", "verbatim_pattern", "reading"
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.scan {params.request}"


rule merge_counts:
    """Add up a task's scans, and apply the thresholds and weights."""
    input:
        pairs=made_by("load_pairs"),
        scans=made_by("scan"),
    output:
        counts=RESULTS / "counts/{task}.parquet",
        passages=RESULTS / "work/passages/{task}.parquet",
        shards=RESULTS / "tables/shards/{task}.csv",
    localrule: True
    params:
        settings=decided_by(
            "aes",
            "distance",
            "overlap",
            "shard_names",
            "reading",
            "note",
            "private",
            "kind",
            "spellings",
            "scrubbed",
            "match",
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.merge_counts {params.request}"
