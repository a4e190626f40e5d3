# Scores, tables and figures. All of it takes seconds, and none of it reads a shard or a model.

from leaklens.plan import figures, models, scoring, tables

score = Step(study, scoring.scores)
models_table = Step(study, models.models_table)
accuracy_tables = Step(study, tables.accuracy_tables)
paper_table = Step(study, tables.paper_table)
published_table = Step(study, tables.published_table)
task_figures = Step(study, figures.task_figures)
kind_figures = Step(study, figures.kind_figures)


rule score:
    """Judge one model's generations."""
    input:
        score.inputs,
    output:
        scores=RESULTS / scoring.SCORES,
    log:
        LOGS / "score/{task}/{model}/{prompt}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **score.params,
    shell:
        CALL


rule models_table:
    """List the models by size."""
    input:
        models_table.inputs,
    output:
        models=RESULTS / models.MODELS,
        table=table_output(models.MODELS_TABLE),
    log:
        LOGS / "models_table.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **models_table.params,
    shell:
        CALL


rule accuracy_tables:
    """Total each task, model and prompt, and each relation."""
    input:
        accuracy_tables.inputs,
    output:
        summary=RESULTS / tables.SUMMARY,
        overall=table_output(tables.ACCURACY),
        by_relation=table_output(tables.BY_RELATION),
    log:
        LOGS / "accuracy_tables.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **accuracy_tables.params,
    shell:
        CALL


rule paper_table:
    """Lay out one task as the paper's Tables 1 and 2 are."""
    input:
        paper_table.inputs,
    output:
        csv=RESULTS / f"{tables.PAPER_TABLE}.csv",
        markdown=RESULTS / f"{tables.PAPER_TABLE}.md",
        latex=RESULTS / f"{tables.PAPER_TABLE}.tex",
    log:
        LOGS / "paper_table/{task}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **paper_table.params,
    shell:
        CALL


rule published_table:
    """Put the paper's counts beside the measured ones."""
    input:
        published_table.inputs,
    output:
        table=table_output(tables.BESIDE_PUBLISHED),
    log:
        LOGS / "published_table.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **published_table.params,
    shell:
        CALL


rule task_figures:
    """Draw accuracy against distance, frequency, AES and occurrence."""
    input:
        task_figures.inputs,
    output:
        figures=figure_outputs(*figures.TASK_FIGURES, category="Association"),
    log:
        LOGS / "task_figures/{task}/{prompt}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **task_figures.params,
    shell:
        CALL


rule kind_figures:
    """Draw facts and personal data side by side."""
    input:
        kind_figures.inputs,
    output:
        figures=figure_outputs(*figures.KIND_FIGURES, category="Association"),
    log:
        LOGS / "kind_figures.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **kind_figures.params,
    shell:
        CALL
