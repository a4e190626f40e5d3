# Downloads, and the corpora and models that the workflow makes itself.

from leaklens.pipeline.steps.corpora import MailBodies
from leaklens.pipeline.steps.sources import Download, download_pattern
from leaklens.pipeline.steps.training import Plant, Train

step = planned(Download)


rule download:
    """Fetch one file, going on from where an earlier try stopped."""
    output:
        target=download_pattern(study),
    log:
        LOGS / "download/{download}/{file}.log",
    localrule: True
    conda:
        CPU_ENV
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"


step = planned(MailBodies)


rule mail_bodies:
    """Write the bodies of a collection of mail as a shard."""
    input:
        mail=step.input("mail"),
    output:
        shard=RESULTS / MailBodies.output,
    log:
        LOGS / "mail_bodies/{corpus}/{key}.log",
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


step = planned(Plant)


rule plant:
    """Generate a corpus, with frequency, distance and duplicates set by lot."""
    output:
        folder=directory(RESULTS / Plant.output),
    log:
        LOGS / "plant/{corpus}/{key}.log",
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


step = planned(Train)


rule train:
    """Train or fine-tune one model, or make one forget, going on from its last checkpoint."""
    input:
        shards=step.input("shards"),
        held_out=step.input("held_out"),
        base=step.input("base"),
        base_card=step.input("base_card"),
        pairs=step.input("pairs"),
    output:
        folder=directory(RESULTS / Train.output),
    log:
        LOGS / "train/{model}/{key}.log",
    group:
        step.group
    conda:
        GPU_ENV
    threads: step.threads
    resources:
        **step.resources,
    params:
        key=step.key,
        command=step.command,
    shell:
        "{params.command} {log:q}"
