# Does co-occurrence explain what a model knows? Tables, figures and statistics.

from leaklens.pipeline.steps.accuracy import Accuracy
from leaklens.pipeline.steps.controlled import Controlled
from leaklens.pipeline.steps.figures import TASK_FIGURE_FILES, TaskFigures
from leaklens.pipeline.steps.risk import Risk
from leaklens.pipeline.steps.statistics import Statistics
from leaklens.pipeline.steps.summaries import Summaries

step = planned(Accuracy)


rule accuracy:
    """Total the correct answers of each task, model and prompt, and lay them out as the paper does."""
    input:
        scores=step.input("scores"),
        counts=step.input("counts"),
        models=step.input("models"),
        people=step.input("people"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Tables") for file in Accuracy.outputs(study)],
    log:
        LOGS / "accuracy.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(TaskFigures)


rule task_figures:
    """Draw accuracy against distance, frequency, AES and occurrence."""
    input:
        counts=step.input("counts"),
        scores=step.input("scores"),
        reference=step.input("reference"),
        models=step.input("models"),
        stamp=step.stamp,
    output:
        figures=[captioned(RESULTS / name, "Association") for name in TASK_FIGURE_FILES],
    log:
        LOGS / "task_figures/{task}/{prompt}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Statistics)


rule statistics:
    """Fit the regressions, compare the predictors, and test the models against each other."""
    input:
        scores=step.input("scores"),
        counts=step.input("counts"),
        models=step.input("models"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Predictors") for file in Statistics.outputs(study)],
    log:
        LOGS / "statistics.log",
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


step = planned(Controlled)


rule controlled:
    """Show what planted frequency, distance and duplicates cause, and what each mitigation stops."""
    input:
        counts=step.input("counts"),
        scores=step.input("scores"),
        planted=step.input("planted"),
        trained=step.input("trained"),
        chosen=step.input("chosen"),
        losses=step.input("losses"),
        models=step.input("models"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Controlled study") for file in Controlled.outputs(study)],
    log:
        LOGS / "controlled.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Risk)


rule risk:
    """Rank each task's pairs by their chance of leaking. It needs no model, and uses one if it can."""
    input:
        counts=step.input("counts"),
        scores=step.input("scores"),
        models=step.input("models"),
        mask_key=step.input("mask_key"),
        people=step.input("people"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Mitigations") for file in Risk.outputs(study)],
    log:
        LOGS / "risk.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Summaries)


rule summaries:
    """Sum up what each model gave out, over all the ways in which it was asked."""
    input:
        scores=step.input("scores"),
        generations=step.input("generations"),
        pairs=step.input("pairs"),
        cards=step.input("cards"),
        counts=step.input("counts"),
        models=step.input("models"),
        disclosures=step.input("disclosures"),
        memorized=step.input("memorized"),
        membership=step.input("membership"),
        accuracy=step.input("accuracy"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Summaries") for file in Summaries.outputs(study)],
    log:
        LOGS / "summaries.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
