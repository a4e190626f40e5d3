# Where in the corpus the models' words come from.

from leaklens.pipeline.steps.origins import ListProduced, LookUp, Origins, SampleTexts

step = planned(SampleTexts)


rule sample_texts:
    """Let one model write, with no name in the prompt."""
    input:
        card=step.input("card"),
        weights=step.input("weights"),
    output:
        sampled=RESULTS / SampleTexts.output,
    log:
        LOGS / "sample_texts/{model}/{key}.log",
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


step = planned(ListProduced)


rule list_produced:
    """Gather the personal data in all answers and sampled texts."""
    input:
        pairs=step.input("pairs"),
        prompts=step.input("prompts"),
        generations=step.input("generations"),
        sampled=step.input("sampled"),
    output:
        produced=RESULTS / ListProduced.output,
    log:
        LOGS / "list_produced/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(LookUp)


rule look_up:
    """Search one shard for what all the models produced."""
    input:
        produced=step.input("produced"),
        sampled=step.input("sampled"),
        shard=step.input("shard"),
    output:
        found=RESULTS / LookUp.output,
    log:
        LOGS / "look_up/{corpus}/{shard}-{key}.log",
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


step = planned(Origins)


rule origins:
    """Count how much of what each model produced is real."""
    input:
        produced=step.input("produced"),
        sampled=step.input("sampled"),
        found=step.input("found"),
        models=step.input("models"),
        stamp=step.stamp,
    output:
        files=Origins.outputs(study),
    log:
        LOGS / "origins.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
