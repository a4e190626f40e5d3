# From each task's pairs and the corpus's shards to counts.

from leaklens.pipeline.steps.counting import PASSAGES_FILE, SHARDS_TABLE, MergeCounts, Scan
from leaklens.pipeline.steps.pairs import LoadPairs
from leaklens.pipeline.steps.people import People

step = planned(LoadPairs)


rule load_pairs:
    """Read and check a task's pairs."""
    input:
        source=step.input("source"),
        discovered=step.input("discovered"),
        inventory=step.input("inventory"),
    output:
        pairs=RESULTS / LoadPairs.output,
    log:
        LOGS / "load_pairs/{task}/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(People)


rule people:
    """List the study's people."""
    input:
        pairs=step.input("pairs"),
        inventory=step.input("inventory"),
        stamp=step.stamp,
    output:
        files=People.outputs(study),
    log:
        LOGS / "people.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Scan)


rule scan:
    """Find where each pair's labels stand near each other in one shard."""
    input:
        pairs=step.input("pairs"),
        shard=step.input("shard"),
    output:
        offsets=RESULTS / Scan.output,
    log:
        LOGS / "scan/{task}/{shard}-{key}.log",
    group:
        step.group
    conda:
        CPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(MergeCounts)


rule merge_counts:
    """Add up a task's scans, and apply the thresholds and weights."""
    input:
        pairs=step.input("pairs"),
        scans=step.input("scans"),
        stamp=step.stamp,
    output:
        counts=RESULTS / MergeCounts.output,
        passages=RESULTS / PASSAGES_FILE,
        shards=RESULTS / SHARDS_TABLE,
    log:
        LOGS / "merge_counts/{task}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
