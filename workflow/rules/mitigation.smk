# The pairs most at risk, the output filter and the release gate.

from leaklens.plan import mitigation

rank_risk = Step(study, mitigation.risk)
output_filter = Step(study, mitigation.output_filter)
gate_verdicts = Step(study, mitigation.gate_verdicts)
enforce_gate = Step(study, mitigation.enforce_gate)


rule risk:
    """Rank each task's pairs by their chance of leaking. Needs no model, and uses one if it can."""
    input:
        rank_risk.inputs,
    output:
        ranking=table_output(mitigation.RISK, "Mitigations"),
        calibration=table_output(mitigation.CALIBRATION, "Mitigations"),
        figure=figure_outputs(mitigation.RELIABILITY, category="Mitigations"),
    log:
        LOGS / "risk.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **rank_risk.params,
    shell:
        CALL


rule output_filter:
    """Score the generations again after the output filter."""
    input:
        output_filter.inputs,
    output:
        effect=table_output(mitigation.FILTER_EFFECT, "Mitigations"),
        forms=table_output(mitigation.FILTER_FORMS, "Mitigations"),
    log:
        LOGS / "output_filter.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **output_filter.params,
    shell:
        CALL


rule gate_verdicts:
    """Hold each limit against what was measured. This rule records, and does not fail."""
    input:
        gate_verdicts.inputs,
    output:
        verdicts=table_output(mitigation.VERDICTS, "Mitigations"),
    log:
        LOGS / "gate_verdicts.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **gate_verdicts.params,
    shell:
        CALL


rule gate:
    """Fail unless every limit holds. It has no output, so it runs whenever it is asked for."""
    input:
        enforce_gate.inputs,
    log:
        LOGS / "gate.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **enforce_gate.params,
    shell:
        CALL
