"""Released modules and names that now live elsewhere, and stay importable from where they were."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

MOVED = {
    "analysis.disclosures": "gate.judge",
    "analysis.distributions:rough_t_reach": "analysis.distributions:approximate_t_critical",
    "analysis.distributions:t_reach": "analysis.distributions:t_critical",
    "analysis.scoring:Judge": "analysis.scoring:Scorer",
    "controlled.descent": "training.trainer",
    "controlled.descent:Descent": "training.trainer:Trainer",
    "controlled.inventory": "controlled.invented_people",
    "controlled.lora": "training.lora",
    "controlled.new_model": "training.new_model",
    "controlled.private_descent": "training.dp_sgd",
    "controlled.private_descent:PrivateDescent": "training.dp_sgd:PrivateTrainer",
    "controlled.sequences": "training.sequences",
    "controlled.training": "training.train",
    "corpus.parquet": "corpus.formats.parquet",
    "corpus.parquet:ParquetBatch": "corpus.arrow_rows:ArrowBatch",
    "inference.familiar:familiar_parameters": "inference.headers:parameters_from_headers",
    "inference.lockstep": "inference.batching",
    "inference.lockstep:Lockstep": "inference.batching:Batcher",
    "inference.rehearsal:rehearse": "inference.dry_load:dry_load",
    "inference.replay:Replay": "inference.unbatched:Unbatched",
    "inference.tokenizer:Prompt": "inference.tokenizer:EncodedPrompt",
    "jobs.counts": "jobs.merge_counts",
    "jobs.enforce_gate": "jobs.gate",
    "jobs.report": "jobs.report_page",
    "jobs.scores": "jobs.score",
    "mail.addresses": "people.addresses",
    "mail.candidates": "people.candidates",
    "mail.context": "people.context",
    "mail.identifiers": "people.identifiers",
    "mail.lexicon": "people.lexicon",
    "mail.names": "people.names",
    "mail.phones": "people.phones",
    "mail.quoting": "people.quoting",
    "mail.rules": "people.rules",
    "mail.signatures": "people.signatures",
    "mail.vocabulary": "people.vocabulary",
    "membership.verdict:Verdict": "membership.verdict:MembershipResult",
    "memorization.attempts:Judge": "memorization.attempts:AttemptRunner",
    "memorization.duplicates:Finder": "memorization.duplicates:DuplicateCounter",
    "memorization.passes": "corpus.passes",
    "memorization.ruler": "memorization.tokenizer",
    "memorization.ruler:load_ruler": "memorization.tokenizer:load_tokenizer",
    "memorization.ruler:save_ruler": "memorization.tokenizer:save_tokenizer",
    "mitigation.gate": "gate.measures",
    "mitigation.gate:Evidence": "gate.measures:Measurements",
    "mitigation.gate:judge": "gate.limits:check_limits",
    "mitigation.gate:objections": "gate.limits",
    "mitigation.gate:with_cautions": "gate.limits",
    "mitigation.release": "gate.verdict",
    "plan.mitigation": "plan.gate",
    "plan.mitigation:enforce_gate": "plan.gate:gate",
    "plan.origins": "plan.gate",
    "redact:Finding": "redact:Redaction",
}
"""Under `leaklens`: `old.module` or `old.module:name`, and where that is now."""

_OLD_MODULES = {f"leaklens.{old.partition(':')[0]}" for old in MOVED}


def _look_up(module: str, name: str) -> object:
    old = module.removeprefix("leaklens.")
    place = MOVED.get(f"{old}:{name}") or MOVED.get(old)
    if place is None or name.startswith("__"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new_module, _, new_name = place.partition(":")
    return getattr(import_module(f"leaklens.{new_module}"), new_name or name)


class _Forwarding(Loader):
    """Loads what is left of a module, if anything is, and forwards the names that it lacks."""

    def __init__(self, remainder: ModuleSpec | None) -> None:
        self._loader = remainder and remainder.loader

    def exec_module(self, module: ModuleType) -> None:
        if self._loader:
            self._loader.exec_module(module)
        vars(module)["__getattr__"] = lambda name: _look_up(module.__name__, name)

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)  # `python -m` and tracebacks ask for the code.


class _OldModules(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        remainder = PathFinder.find_spec(name, path)
        spec = remainder or ModuleSpec(name, None, is_package=True)
        spec.loader = _Forwarding(remainder)
        return spec


def _install() -> None:
    sys.meta_path.insert(0, _OldModules())
