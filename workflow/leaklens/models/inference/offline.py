"""Keeping transformers from the hub while it loads a model.

Whatever `local_files_only` says, it asks the hub for attention kernels when it imports some
architectures, and for layers' kernels when it loads a model on CUDA. That fails on a node without a
network, and elsewhere runs code that no manifest records.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants


@contextmanager
def offline() -> Iterator[None]:
    """Keep transformers from the hub within a block."""
    # This stays set, because some layers look for their kernels only when they first run.
    os.environ["USE_HUB_KERNELS"] = "NO"
    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
