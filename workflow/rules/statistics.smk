# Does co-occurrence explain which answers are correct?

from leaklens.plan import statistics as statistics_plan

fit_statistics = Step(study, statistics_plan.statistics)


rule statistics:
    """Fit the regressions, compare the predictors, and test the models against each other."""
    input:
        fit_statistics.inputs,
    output:
        tables=[table_output(name, "Predictors") for name in statistics_plan.TABLES],
        figure=figure_outputs(statistics_plan.FIGURE, category="Predictors"),
    log:
        LOGS / "statistics.log",
    conda:
        "../../envs/cpu.yaml"
    resources:
        **fit_statistics.resources,
    params:
        **fit_statistics.params,
    shell:
        CALL
