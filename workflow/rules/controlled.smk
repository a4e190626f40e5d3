# A controlled study: a generated corpus, models trained on it, and what made them leak.

from leaklens.plan import controlled, effects

plant = Step(study, controlled.plant)
train = Step(study, controlled.train)
planted_counts = Step(study, effects.planted_counts)
planted_effects = Step(study, effects.planted_effects)
training_table = Step(study, effects.training_table)
mitigations = Step(study, effects.mitigations)


rule controlled:
    """The tables and figures of the controlled study alone."""
    input:
        lambda _: effects.published(study),


rule plant:
    """Generate a corpus, with frequency, distance and duplicates set by lot."""
    output:
        folder=directory(RESULTS / controlled.PLANTED),
    log:
        LOGS / "plant/{corpus}/{key}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: plant.threads
    resources:
        **plant.resources,
    params:
        **plant.params,
    shell:
        CALL


rule train:
    """Train or fine-tune one model, going on from its last checkpoint."""
    input:
        ancient(train.inputs),
    output:
        folder=directory(RESULTS / controlled.TRAINED),
    log:
        LOGS / "train/{model}/{key}.log",
    conda:
        "../../envs/gpu.yaml"
    threads: train.threads
    resources:
        **train.resources,
    params:
        **train.params,
    shell:
        CALL


rule planted_counts:
    """Hold the counts against what was planted."""
    input:
        planted_counts.inputs,
    output:
        table=table_output(effects.PLANTED_COUNTS),
    log:
        LOGS / "planted_counts.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **planted_counts.params,
    shell:
        CALL


rule planted_effects:
    """Show what planted frequency, distance and duplicates cause."""
    input:
        planted_effects.inputs,
    output:
        effects=table_output(effects.PLANTED_EFFECTS),
        odds=table_output(effects.PLANTED_ODDS),
        figures=figure_outputs(effects.PLANTED_FIGURE, category="Controlled study"),
    log:
        LOGS / "planted_effects.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **planted_effects.params,
    shell:
        CALL


rule training_table:
    """List the trained models with their held-out loss."""
    input:
        training_table.inputs,
    output:
        table=table_output(effects.TRAINING),
    log:
        LOGS / "training_table.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **training_table.params,
    shell:
        CALL


rule mitigations:
    """Set each trained model's leakage against its held-out loss."""
    input:
        mitigations.inputs,
    output:
        table=table_output(effects.MITIGATIONS),
        figures=figure_outputs(effects.MITIGATIONS_FIGURE, category="Controlled study"),
    log:
        LOGS / "mitigations.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **mitigations.params,
    shell:
        CALL
