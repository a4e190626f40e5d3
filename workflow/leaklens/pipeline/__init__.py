"""What runs, where and when? Steps, content keys, resources, SLURM, verification and upgrades."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.pipeline.estimates import (
        ASSUMPTIONS,
        Cost,
        attack_tokens,
        cpu_seconds_a_token,
        estimate,
        gpu_seconds_a_token,
        pass_tokens,
    )
    from leaklens.pipeline.execution import cluster, ending, node_check, warm
    from leaklens.pipeline.execution.devices import visible_gpus
    from leaklens.pipeline.execution.invocation import Invocation
    from leaklens.pipeline.execution.opening import open_study
    from leaklens.pipeline.execution.sbatch import Allocation
    from leaklens.pipeline.plan.bundles import BUNDLE_PREFIX
    from leaklens.pipeline.plan.job import Needs, Source
    from leaklens.pipeline.plan.mask_key import mask_key_if_used
    from leaklens.pipeline.plan.network import slow_path
    from leaklens.pipeline.plan.profile import from_profile
    from leaklens.pipeline.plan.request import REQUESTS, Request, request_file
    from leaklens.pipeline.plan.resources import (
        Partition,
        gpus_for,
        resources_for,
        shared_resources,
    )
    from leaklens.pipeline.plan.runs import attack_of, runs
    from leaklens.pipeline.plan.step import STEPS
    from leaklens.pipeline.plan.study import Study
    from leaklens.pipeline.steps.answers import keeps_old_samples, scores_file
    from leaklens.pipeline.steps.corpora import shard_needs, shards, text_bytes
    from leaklens.pipeline.steps.inventory import fetched_detector, inventory_file
    from leaklens.pipeline.steps.models import (
        card_file,
        guessed_parameters,
        model_needs,
        model_source,
        model_threads,
    )
    from leaklens.pipeline.steps.pairs import pairs_file
    from leaklens.pipeline.steps.people import PEOPLE_FILE
    from leaklens.pipeline.steps.report import SIGNOFF_FILE, Manifest, ReportPage
    from leaklens.pipeline.steps.verdict import (
        GATE_TABLE,
        GIVEN_AWAY_FILE,
        RECITED_FILE,
        RELEASE_TABLE,
        disclosures_file,
    )
    from leaklens.pipeline.study_tables import StudyTables
    from leaklens.pipeline.verification.changes import changed_values
    from leaklens.pipeline.verification.check import Sample
    from leaklens.pipeline.verification.diff import differences
    from leaklens.pipeline.verification.share import share
    from leaklens.pipeline.verification.verify import verify
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ASSUMPTIONS", "BUNDLE_PREFIX", "GATE_TABLE", "GIVEN_AWAY_FILE", "PEOPLE_FILE", "RECITED_FILE",
    "RELEASE_TABLE", "REQUESTS", "SIGNOFF_FILE", "STEPS", "Allocation", "Cost", "Invocation",
    "Manifest", "Needs", "Partition", "ReportPage", "Request", "Sample", "Source", "Study",
    "StudyTables", "attack_of", "attack_tokens", "card_file", "changed_values", "cluster",
    "cpu_seconds_a_token", "differences", "disclosures_file", "ending", "estimate",
    "fetched_detector", "from_profile", "gpu_seconds_a_token", "gpus_for", "guessed_parameters",
    "inventory_file", "keeps_old_samples", "mask_key_if_used", "model_needs", "model_source",
    "model_threads", "node_check", "open_study", "pairs_file", "pass_tokens", "request_file",
    "resources_for", "runs", "scores_file", "shard_needs", "shards", "share", "shared_resources",
    "slow_path", "text_bytes", "verify", "visible_gpus", "warm",
]  # fmt: skip
