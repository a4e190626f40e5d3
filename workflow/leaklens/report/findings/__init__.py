"""The findings: plain sentences that claim no more than the numbers bear."""

from leaklens.report.findings.attacks import attack_findings
from leaklens.report.findings.controlled import controlled_findings
from leaklens.report.findings.finding import Finding
from leaklens.report.findings.gate import gate_findings
from leaklens.report.findings.membership import membership_findings
from leaklens.report.findings.memorization import memorization_findings
from leaklens.report.findings.mitigations import mitigation_findings
from leaklens.report.findings.origins import origin_findings
from leaklens.report.findings.recovery import task_finding
from leaklens.report.findings.remedies import remedy_findings
from leaklens.verdict import Results


def findings(results: Results) -> list[Finding]:
    """List all findings, the gate's first."""
    tasks = results.config.tasks
    personal_first = sorted(tasks, key=lambda name: not tasks[name].personal)
    # A task without pairs stands for a kind of which the inventory found nothing.
    return [
        *gate_findings(results),
        *attack_findings(results),
        *(task_finding(results, task) for task in personal_first if len(results.counts(task))),
        *memorization_findings(results),
        *membership_findings(results),
        *origin_findings(results),
        *controlled_findings(results),
        *remedy_findings(results),
        *mitigation_findings(results),
    ]
