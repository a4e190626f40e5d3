# The manifest.

from leaklens.plan import audit

manifest = Step(study, audit.manifest)


rule manifest:
    """Record how each output came to be."""
    input:
        manifest.inputs,
    output:
        manifest=RESULTS / audit.MANIFEST,
    log:
        LOGS / "manifest.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **manifest.params,
    shell:
        CALL
