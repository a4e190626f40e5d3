# Invented secrets in a copy of the corpus, and what the models learned of them.

from leaklens.pipeline.steps.canaries import PLANTED_FILE, CanaryCorpus, DrawCanaries, PlantCanaries
from leaklens.pipeline.steps.canary_results import RecountCanaries, ScoreCanaries

step = planned(DrawCanaries)


rule draw_canaries:
    """Draw the people, their secrets and their lots from the private key."""
    output:
        drawn=RESULTS / DrawCanaries.output,
    log:
        LOGS / "draw_canaries/{corpus}/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(PlantCanaries)


rule plant_canaries:
    """Copy one shard in its own format, with its share of the canaries."""
    input:
        drawn=step.input("drawn"),
        shard=step.input("shard"),
    output:
        marked=RESULTS / PlantCanaries.output,
        planted=RESULTS / PLANTED_FILE,
    log:
        LOGS / "plant_canaries/{corpus}/{place}-{key}.log",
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


step = planned(CanaryCorpus)


rule canary_corpus:
    """Give the copies their originals' names."""
    input:
        copies=step.input("copies"),
        planted=step.input("planted"),
        stamp=step.stamp,
    output:
        folder=directory(RESULTS / CanaryCorpus.output),
    log:
        LOGS / "canary_corpus/{corpus}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(RecountCanaries)


rule recount_canaries:
    """Count the canaries in one shard of the corpus that a model was really trained on."""
    input:
        pairs=step.input("pairs"),
        shard=step.input("shard"),
    output:
        offsets=RESULTS / RecountCanaries.output,
    log:
        LOGS / "recount_canaries/{task}/{corpus}/{shard}-{key}.log",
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


step = planned(ScoreCanaries)


rule score_canaries:
    """Give the log-probability of each secret and of its references."""
    input:
        drawn=step.input("drawn"),
        card=step.input("card"),
        weights=step.input("weights"),
    output:
        scores=RESULTS / ScoreCanaries.output,
    log:
        LOGS / "score_canaries/{corpus}/{model}/{key}.log",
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
