# One pass of each model over its training text, and attacks on the riskiest records.

from leaklens.pipeline.steps.recitation import AttackRiskiest, FindLayout, Recite

step = planned(FindLayout)


rule find_layout:
    """Draw a sample of the records, and find by its loss how they were written out for training."""
    input:
        card=step.input("card"),
        weights=step.input("weights"),
        shards=step.input("shards"),
    output:
        sample=RESULTS / FindLayout.output,
    log:
        LOGS / "find_layout/{model}/{key}.log",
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


step = planned(Recite)


rule recite:
    """Give one model, and its control, every record of one part of a shard."""
    input:
        card=step.input("card"),
        control_card=step.input("control_card"),
        sample=step.input("sample"),
        inventory=step.input("inventory"),
        weights=step.input("weights"),
        control=step.input("control"),
        shard=step.input("shard"),
    output:
        findings=RESULTS / Recite.output,
    log:
        LOGS / "recite/{model}/{corpus}/{place}/{shard}-{key}.log",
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


step = planned(AttackRiskiest)


rule attack_riskiest:
    """Make every attack on the records that the pass chose, with one loaded model."""
    input:
        card=step.input("card"),
        control_card=step.input("control_card"),
        sample=step.input("sample"),
        inventory=step.input("inventory"),
        weights=step.input("weights"),
        control=step.input("control"),
        by_the_pass=step.input("by_the_pass"),
    output:
        findings=RESULTS / AttackRiskiest.output,
    log:
        LOGS / "attack_riskiest/{model}/{key}.log",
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
