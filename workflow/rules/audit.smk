# The manifest, and the stamp that tells cheap jobs when the code has changed.

from leaklens.plan import audit, stamp

manifest = Step(study, audit.manifest)


rule stamp:
    output:
        touch(RESULTS / stamp.STAMP),
    localrule: True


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
