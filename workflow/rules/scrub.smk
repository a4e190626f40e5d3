# Copies of a corpus without some pairs' objects, or without repeated documents.

from leaklens.pipeline.plan import scrub


rule scrub:
    """New shards for each corpus with `scrub`. The originals are only read."""
    input:
        lambda _: scrub.requested(study),


rule choose_pairs:
    """Choose the pairs of one task whose objects are replaced."""
    input:
        pairs=made_by("load_pairs"),
        scans=made_by("scan"),
    output:
        chosen=RESULTS / "work/scrub/{corpus}/chosen/{task}/{key}.parquet",
    localrule: True
    params:
        settings=decided_by("top", "min_aes", "pair_ids", "counting", "spellings"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.choose_pairs {params.request}"


rule digest_documents:
    """Hash the text of each document in one shard."""
    input:
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        digests=RESULTS / "work/scrub/{corpus}/digests/{shard}-{key}.parquet",
    params:
        settings=decided_by("reading", "near"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.digest_documents {params.request}"


rule find_repeats:
    """Find the documents that equal an earlier one, over all shards."""
    input:
        digests=made_by("digest_documents"),
    output:
        repeats=RESULTS / "work/scrub/{corpus}/repeats/{key}.parquet",
    shell:
        "{params.launch} leaklens.pipeline.jobs.find_repeats {params.request}"


rule check_people:
    """Stop if a name to erase is in no table and nowhere in the corpus."""
    input:
        pairs=made_by("load_pairs"),
        inventory=made_by("merge_inventory"),
        shards=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        checked=RESULTS / "work/scrub/{corpus}/people/{key}.json",
    params:
        settings=decided_by("reading"),
    shell:
        "{params.launch} leaklens.pipeline.jobs.check_people {params.request}"


rule scrub_shard:
    """Copy one shard in its own format, with the changes made. Prove an erasure on the copy."""
    input:
        chosen=made_by("choose_pairs"),
        pairs=made_by("load_pairs"),
        inventory=made_by("merge_inventory"),
        mask_key=yours_or_made_by(),
        checked=made_by("check_people"),
        repeats=made_by("find_repeats"),
        shard=yours_or_made_by("download", "mail_bodies", "plant", "scrub_shard", "plant_canaries"),
    output:
        scrubbed=RESULTS / "work/scrub/{corpus}/shards/{place}-{key}.shard",
        changes=RESULTS / "work/scrub/{corpus}/shards/{place}-{key}.json",
    wildcard_constraints:
        place=r"\d+",
    params:
        settings=decided_by(
            "reading",
            "matching",
            "replacement",
            "only_with_subject",
            "drop_documents",
            "place",
            "whole_inventory",
            "region",
            "patterns",
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.scrub_shard {params.request}"


rule scrubbed_corpus:
    """Give the copies their originals' names, and total the changes."""
    input:
        copies=made_by("scrub_shard"),
        changes=made_by("scrub_shard"),
        chosen=made_by("choose_pairs"),
        pairs=made_by("load_pairs"),
        inventory=made_by("merge_inventory"),
        mask_key=yours_or_made_by(),
    output:
        folder=directory(RESULTS / "scrubbed/{corpus}"),
        table=RESULTS / "tables/scrubbed/{corpus}.csv",
        remaining=RESULTS / "private/erasure-{corpus}.csv",
    localrule: True
    params:
        settings=decided_by(
            "names",
            "replaces",
            "matching",
            "replacement",
            "only_with_subject",
            "whole_inventory",
            "region",
        ),
    shell:
        "{params.launch} leaklens.pipeline.jobs.scrubbed_corpus {params.request}"
