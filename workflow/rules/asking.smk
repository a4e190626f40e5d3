# From pairs to prompts, and from prompts to answers and their scores.

from leaklens.pipeline.steps.answers import Generate, Score
from leaklens.pipeline.steps.models import MODELS_FILE, FetchModel, ModelsTable
from leaklens.pipeline.steps.places import Places
from leaklens.pipeline.steps.prompts import Prompts

step = planned(FetchModel)


rule fetch_model:
    """Get a model's files, and pin its commit and hashes in a card."""
    input:
        model=step.input("model"),
    output:
        card=RESULTS / FetchModel.output,
    log:
        LOGS / "fetch_model/{model}/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(ModelsTable)


rule models_table:
    """List the models by size."""
    input:
        cards=step.input("cards"),
        stamp=step.stamp,
    output:
        models=RESULTS / MODELS_FILE,
        table=captioned(RESULTS / ModelsTable.output, "Tables"),
    log:
        LOGS / "models_table.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Places)


rule places:
    """Keep the text that a task's attacks take from one shard."""
    input:
        pairs=step.input("pairs"),
        shard=step.input("shard"),
    output:
        found=RESULTS / Places.output,
    log:
        LOGS / "{table}/{task}/{corpus}/{shard}-{key}.log",
    wildcard_constraints:
        table="places|retained",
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


step = planned(Prompts)


rule prompts:
    """Fill in one prompt for each of a task's pairs."""
    input:
        pairs=step.input("pairs"),
        files=step.input("files"),
        source=step.input("source"),
    output:
        prompts=RESULTS / Prompts.output,
    log:
        LOGS / "prompts/{task}/{prompt}/{key}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Generate)


rule generate:
    """Ask one model, after any training or rounding by an attack, and keep its text as it came."""
    input:
        prompts=step.input("prompts"),
        card=step.input("card"),
        retained=step.input("retained"),
        model=step.input("model"),
    output:
        generations=RESULTS / Generate.output,
    log:
        LOGS / "generate/{task}/{model}/{prompt}/{key}.log",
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


step = planned(Score)


rule score:
    """Judge one model's generations for one prompt."""
    input:
        pairs=step.input("pairs"),
        prompts=step.input("prompts"),
        generations=step.input("generations"),
        item_filter=step.input("item_filter"),
        stamp=step.stamp,
    output:
        scores=RESULTS / Score.output,
    log:
        LOGS / "score/{task}/{model}/{prompt}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
