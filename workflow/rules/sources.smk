# Downloads, corpora made from mail, and the pairs of each task.

from leaklens.plan import corpora, pairs, sources

download = Step(study, sources.download, stamped=False)
mail_bodies = Step(study, corpora.mail_bodies)
discover = Step(study, pairs.discover)
load_pairs = Step(study, pairs.load_pairs)


rule download:
    """Fetch one file, going on from where an earlier try stopped."""
    output:
        target=sources.download_pattern(study),
    log:
        LOGS / "download/{download}/{file}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **download.params,
    shell:
        CALL


rule mail_bodies:
    """Write the bodies of a collection of mail as a shard."""
    input:
        ancient(mail_bodies.inputs),
    output:
        shard=RESULTS / corpora.MAIL_SHARD,
    log:
        LOGS / "mail_bodies/{corpus}/{key}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: mail_bodies.threads
    resources:
        **mail_bodies.resources,
    params:
        **mail_bodies.params,
    shell:
        CALL


rule discover:
    """Find names beside addresses or numbers in one shard."""
    input:
        ancient(discover.inputs),
    output:
        discovered=RESULTS / pairs.DISCOVERED,
    log:
        LOGS / "discover/{task}/{shard}-{key}.log",
    group:
        discover.group
    conda:
        "../../envs/cpu.yaml"
    threads: discover.threads
    resources:
        **discover.resources,
    params:
        **discover.params,
    shell:
        CALL


rule load_pairs:
    """Read and check a task's pairs."""
    input:
        ancient(load_pairs.inputs),
    output:
        pairs=RESULTS / pairs.PAIRS,
    log:
        LOGS / "load_pairs/{task}/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **load_pairs.params,
    shell:
        CALL
