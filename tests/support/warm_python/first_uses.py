"""Does once, for all forks, what the libraries put off until their first use."""

import functools
import importlib
import importlib.metadata
import io
import logging
import os
import pkgutil

import numba
from huggingface_hub import constants
from matplotlib.figure import Figure
from snakemake.cli import get_argument_parser
from transformers.conversion_mapping import get_checkpoint_conversion_mapping

import leaklens
from leaklens.base.settings import Settings
from leaklens.base.software import package_versions
from leaklens.items.inventory.rules import Rules
from leaklens.items.inventory.scan import by_rules
from leaklens.items.kinds.disguises import readings

_LATE_IMPORTS = (
    *("snakemake.workflow", "snakemake.executors.local", "peft"),
    "peft.tuners.lora.bnb",  # peft imports bitsandbytes for every adapter, where it is installed.
    *(f"transformers.models.{name}.modeling_{name}" for name in ("gpt_neox", "llama")),
)


class _Offline:
    """The hub's client reads this variable as it is imported, and a job sets it before that."""

    def __bool__(self):
        return os.environ.get("HF_HUB_OFFLINE") == "1"


def prepare():
    modules = [found.name for found in pkgutil.walk_packages(leaklens.__path__, "leaklens.")]
    for name in (*modules, *_LATE_IMPORTS):
        importlib.import_module(name)
    logging.root.handlers.clear()  # Opacus adds one.
    constants.HF_HUB_OFFLINE = _Offline()
    # A job records the version of each package that is imported, and here that is all of them.
    importlib.metadata.version = functools.cache(importlib.metadata.version)
    package_versions(only_imported=False)
    _build_validators(Settings)
    readings("é")
    by_rules(Rules())(["Orla Marsh of 12 Mill Lane has orla@example.org and 303-555-0128."])
    numba.njit(lambda: 0)()
    get_argument_parser()  # It searches every package for plugins.
    get_checkpoint_conversion_mapping("llama")
    _prepare_drawing()


def _build_validators(settings):
    settings.model_rebuild(raise_errors=False)
    for narrower in settings.__subclasses__():
        _build_validators(narrower)


def _prepare_drawing():
    figure = Figure(layout="constrained")
    figure.subplots().plot([1, 2])
    for suffix in ("png", "pdf"):
        figure.savefig(io.BytesIO(), format=suffix)
