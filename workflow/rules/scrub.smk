# Copies of a corpus without some pairs' objects, or without repeated documents.

from leaklens.plan import scrub

choose_pairs = Step(study, scrub.choose_pairs)
digest_documents = Step(study, scrub.digest_documents)
find_repeats = Step(study, scrub.find_repeats)
scrub_shard = Step(study, scrub.scrub_shard)
scrubbed_corpus = Step(study, scrub.scrubbed_corpus)


rule scrub:
    """New shards for each corpus with `scrub`. The originals are only read."""
    input:
        lambda _: scrub.requested(study),


rule choose_pairs:
    """Choose the pairs of one task whose objects are replaced."""
    input:
        ancient(choose_pairs.inputs),
    output:
        chosen=RESULTS / scrub.CHOSEN,
    log:
        LOGS / "choose_pairs/{corpus}/{task}/{key}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **choose_pairs.params,
    shell:
        CALL


rule digest_documents:
    """Hash the text of each document in one shard."""
    input:
        ancient(digest_documents.inputs),
    output:
        digests=RESULTS / scrub.DIGESTS,
    log:
        LOGS / "digest_documents/{corpus}/{shard}-{key}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: digest_documents.threads
    resources:
        **digest_documents.resources,
    params:
        **digest_documents.params,
    shell:
        CALL


rule find_repeats:
    """Find the documents that equal an earlier one, over all shards."""
    input:
        ancient(find_repeats.inputs),
    output:
        repeats=RESULTS / scrub.REPEATS,
    log:
        LOGS / "find_repeats/{corpus}/{key}.log",
    conda:
        "../../envs/cpu.yaml"
    threads: find_repeats.threads
    resources:
        **find_repeats.resources,
    params:
        **find_repeats.params,
    shell:
        CALL


rule scrub_shard:
    """Copy one shard in its own format, with the changes made."""
    input:
        ancient(scrub_shard.inputs),
    output:
        scrubbed=RESULTS / scrub.COPY,
        changes=RESULTS / scrub.CHANGES,
    log:
        LOGS / "scrub_shard/{corpus}/{place}-{key}.log",
    wildcard_constraints:
        place=r"\d+",
    conda:
        "../../envs/cpu.yaml"
    threads: scrub_shard.threads
    resources:
        **scrub_shard.resources,
    params:
        **scrub_shard.params,
    shell:
        CALL


rule scrubbed_corpus:
    """Give the copies their originals' names, and total the changes."""
    input:
        scrubbed_corpus.inputs,
    output:
        folder=directory(RESULTS / scrub.SCRUBBED),
        table=RESULTS / scrub.SUMMARY,
    log:
        LOGS / "scrubbed_corpus/{corpus}.log",
    localrule: True
    conda:
        "../../envs/cpu.yaml"
    params:
        **scrubbed_corpus.params,
    shell:
        CALL
