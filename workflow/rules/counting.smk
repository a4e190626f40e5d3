# From shards to counts.

from leaklens.plan import counting

scan = Step(study, counting.scan)
merge_counts = Step(study, counting.counts)


rule scan:
    """Find where each pair's labels stand near each other in one shard."""
    input:
        ancient(scan.inputs),
    output:
        offsets=RESULTS / counting.SCAN,
    log:
        LOGS / "scan/{task}/{shard}-{key}.log",
    group:
        scan.group
    conda:
        "../../envs/cpu.yaml"
    threads: scan.threads
    resources:
        **scan.resources,
    params:
        **scan.params,
    shell:
        CALL


rule merge_counts:
    """Add up a task's scans, and apply the thresholds and weights."""
    input:
        merge_counts.inputs,
    output:
        counts=RESULTS / counting.COUNTS,
        passages=RESULTS / counting.PASSAGES,
        shards=RESULTS / counting.SHARDS,
    log:
        LOGS / "merge_counts/{task}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **merge_counts.params,
    shell:
        CALL
