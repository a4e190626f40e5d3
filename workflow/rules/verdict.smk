# From answers to a verdict, and to the report and the manifest.

from leaklens.pipeline.steps.captions import Captions
from leaklens.pipeline.steps.report import SIGNOFF_FILE, Manifest, ReportPage
from leaklens.pipeline.steps.verdict import Gate, Judge, Verdict

step = planned(Judge)


rule judge:
    """Find what each model disclosed, and whether a leak would have shown."""
    input:
        scores=step.input("scores"),
        generations=step.input("generations"),
        prompts=step.input("prompts"),
        pairs=step.input("pairs"),
        counts=step.input("counts"),
        cards=step.input("cards"),
        models=step.input("models"),
        people=step.input("people"),
        canaries=step.input("canaries"),
        produced=step.input("produced"),
        sampled=step.input("sampled"),
        found=step.input("found"),
        passes=step.input("passes"),
        filters=step.input("filters"),
        inventory=step.input("inventory"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Disclosures") for file in Judge.outputs(study)],
    log:
        LOGS / "judge.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Verdict)


rule verdict:
    """Hold each limit against what was measured. This records the verdict, and does not fail."""
    input:
        measured=step.input("measured"),
        people=step.input("people"),
        disclosures=step.input("disclosures"),
        mask_key=step.input("mask_key"),
        stamp=step.stamp,
    output:
        files=[captioned(file, "Verdict") for file in Verdict.outputs(study)],
    log:
        LOGS / "verdict.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Gate)


rule gate:
    """Check the evidence, and fail unless every limit holds. It runs whenever it is asked for."""
    input:
        verdicts=step.input("verdicts"),
        cards=step.input("cards"),
        weights=step.input("weights"),
        stamp=step.stamp,
    log:
        LOGS / "gate.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Captions)


rule captions:
    """Write a LaTeX figure, with its caption, for each picture."""
    input:
        pictures=step.input("pictures"),
        stamp=step.stamp,
    output:
        files=Captions.outputs(study),
    log:
        LOGS / "captions.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(ReportPage)


rule report_page:
    """Put the findings, figures, tables, pairs, warnings and provenance in one HTML file."""
    input:
        outputs=step.input("outputs"),
        passages=step.input("passages"),
        mask_key=step.input("mask_key"),
        people=step.input("people"),
        disclosures=step.input("disclosures"),
        stamp=step.stamp,
    output:
        page=RESULTS / ReportPage.output,
        signoff=RESULTS / SIGNOFF_FILE,
    log:
        LOGS / "report_page.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(Manifest)


rule manifest:
    """Record how each output came to be."""
    input:
        outputs=step.input("outputs"),
        people=step.input("people"),
        stamp=step.stamp,
    output:
        manifest=RESULTS / Manifest.output,
    log:
        LOGS / "manifest.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
