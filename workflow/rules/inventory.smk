# The personal data and secrets that a corpus holds.


rule find_items:
    """Find items and their owners in one shard, by rules."""
    input:
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        found=RESULTS / "work/inventory/rules/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading", "patterns", "region"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.find_items {params.request}"


rule fetch_detector:
    """Get the detector's files, and pin its commit and hashes."""
    input:
        detector=yours_or_made_by(),
    output:
        card=RESULTS / "work/inventory/detector/{key}.json",
    localrule: True
    params:
        settings=decided_by("labels"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.fetch_detector {params.request}"


rule detect_items:
    """Find items and their owners in one shard, with the detector."""
    input:
        card=made_by("fetch_detector"),
        detector=yours_or_made_by(),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        found=RESULTS / "work/inventory/detector/{shard}-{key}.parquet",
    conda:
        "../../envs/gpu.yaml"
    params:
        settings=decided_by("reading", "labels", "region"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.detect_items {params.request}"


rule merge_inventory:
    """List each item once, with its owner and its counts."""
    input:
        found=made_by("find_items"),
        detected=made_by("detect_items"),
    output:
        inventory=RESULTS / "work/inventory/{key}.parquet",
    params:
        settings=decided_by("allow", "region", "absent"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.merge_inventory {params.request}"
