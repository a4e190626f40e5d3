# report.html.

from leaklens.plan.report import REPORT
from leaklens.plan.report import report as plan_report

report_page = Step(study, plan_report)


rule report_page:
    """Put the findings, figures, tables, pairs, warnings and provenance in one HTML file."""
    input:
        report_page.inputs,
    output:
        page=RESULTS / REPORT,
    log:
        LOGS / "report.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **report_page.params,
    shell:
        CALL
