# Corpora that are made from mail.


rule mail_bodies:
    """Write the bodies of a collection of mail as a shard."""
    input:
        mail=yours_or_made_by("download"),
    output:
        shard=RESULTS / "work/corpora/{corpus}/mail-{key}.jsonl.zst",
    shell:
        "{params.launch} leaklens.pipeline.jobs.mail_bodies {params.request}"
