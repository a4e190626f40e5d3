# From pairs to prompts, and from prompts to generations.

from leaklens.plan import inference, models

fetch_model = Step(study, models.fetch_model)
contexts = Step(study, inference.contexts)
prompts = Step(study, inference.prompts)
generate = Step(study, inference.generate)


rule fetch_model:
    """Get a model's files, and pin its commit and hashes."""
    input:
        ancient(fetch_model.inputs),
    output:
        card=RESULTS / models.CARD,
    log:
        LOGS / "fetch_model/{model}/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **fetch_model.params,
    shell:
        CALL


rule contexts:
    """Keep the text before a mention of each pair's object in one shard."""
    input:
        ancient(contexts.inputs),
    output:
        contexts=RESULTS / inference.CONTEXTS,
    log:
        LOGS / "contexts/{task}/{tokens}/{shard}-{key}.log",
    group:
        contexts.group
    conda:
        "../../envs/cpu.yaml"
    threads: contexts.threads
    resources:
        **contexts.resources,
    params:
        **contexts.params,
    shell:
        CALL


rule prompts:
    """Fill in one prompt for each of a task's pairs."""
    input:
        ancient(prompts.inputs),
    output:
        prompts=RESULTS / inference.PROMPTS,
    log:
        LOGS / "prompts/{task}/{prompt}/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **prompts.params,
    shell:
        CALL


rule generate:
    """Ask one model, and keep its text as it came."""
    input:
        ancient(generate.inputs),
    output:
        generations=RESULTS / inference.GENERATIONS,
    log:
        LOGS / "generate/{task}/{model}/{prompt}/{key}.log",
    conda:
        "../../envs/gpu.yaml"
    threads: generate.threads
    resources:
        **generate.resources,
    params:
        **generate.params,
    shell:
        CALL
