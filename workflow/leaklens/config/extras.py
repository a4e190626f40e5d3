"""The extras that a config will need, so that a missing one stops the study before its first job."""

from collections.abc import Iterator

from leaklens.base import advice_if_missing, needs_sentencepiece
from leaklens.config.paths import local_path
from leaklens.config.study import Config

_WORKBOOK_SUFFIXES = (".ods", ".xlsm", ".xlsx")


def missing_extras(config: Config) -> Iterator[str]:
    """Yield a problem for each extra that is not installed, under the first key that needs it."""
    first_keys: dict[str, str] = {}
    for key, extra in _needed(config):
        first_keys.setdefault(extra, key)
    for extra, key in first_keys.items():
        if advice := advice_if_missing(extra):
            yield f"{key}: {advice}"


def _needed(config: Config) -> Iterator[tuple[str, str]]:
    """What only a download or a file's content shows is found by the job that opens it."""
    for name, corpus in config.corpora.items():
        if corpus.scrub and corpus.scrub.deduplicate == "near":
            yield f"corpora.{name}.scrub.deduplicate", "near-duplicates"
    for name, task in config.tasks.items():
        if task.pairs.lower().endswith(_WORKBOOK_SUFFIXES):
            yield f"tasks.{name}.pairs", "workbooks"
    for name, model in config.models.items():
        if model.endpoint:
            yield f"models.{name}.endpoint", "served"
        if model.train and model.train.privacy:
            yield f"models.{name}.train.privacy", "privacy"
        tokenizer = model.tokenizer or (None if model.endpoint else model.path)
        if tokenizer and needs_sentencepiece(local_path(tokenizer)):
            yield f"models.{name}", "sentencepiece"
