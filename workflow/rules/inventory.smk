# The personal data and secrets that a corpus holds.

from leaklens.pipeline.steps.inventory import DetectItems, FetchDetector, FindItems, MergeInventory

step = planned(FindItems)


rule find_items:
    """Find items and their owners in one shard, by rules."""
    input:
        shard=step.input("shard"),
    output:
        found=RESULTS / FindItems.output,
    log:
        LOGS / "find_items/{search}/{name}/{shard}-{key}.log",
    wildcard_constraints:
        search="inventory(?=/rules/)|discover",
        name=NAME_PATTERN,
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


step = planned(FetchDetector)


rule fetch_detector:
    """Get the detector's files, and pin its commit and hashes."""
    output:
        card=RESULTS / FetchDetector.output,
    log:
        LOGS / "fetch_detector/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(DetectItems)


rule detect_items:
    """Find items and their owners in one shard, with the detector."""
    input:
        card=step.input("card"),
        shard=step.input("shard"),
    output:
        found=RESULTS / DetectItems.output,
    log:
        LOGS / "detect_items/{shard}-{key}.log",
    group:
        step.group
    conda:
        GPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(MergeInventory)


rule merge_inventory:
    """List each item once, with its owner and its counts."""
    input:
        found=step.input("found"),
        detected=step.input("detected"),
    output:
        inventory=RESULTS / MergeInventory.output,
    log:
        LOGS / "merge_inventory/{key}.log",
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
