"""Who makes the shards, pairs and models that the workflow itself produces.

A scrubbed corpus is planned from the scans of another corpus, and a trained model from a corpus and
from another model. So the steps that use such things look their makers up here, and do not import
them. The package's `__init__` fills the tables in.
"""

from collections.abc import Callable

from leaklens.pipeline.plan.job import Source
from leaklens.pipeline.plan.study import Study

# Each by the config's word for it.
SHARDS: dict[str, Callable[[Study, str], list[Source]]] = {}
PAIRS: dict[str, Callable[[Study, str], Source]] = {}
MODELS: dict[str, Callable[[Study, str], Source]] = {}
