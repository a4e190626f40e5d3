"""The choice between the two engines. Only the fast one imports numba."""

import polars as pl

from leaklens.config import Engine, SearchSettings
from leaklens.counting.mentions import Locator
from leaklens.counting.reference import ReferenceSearch


def engine_for(wanted: Engine, *kinds: str) -> Engine:
    """Return the wanted engine, or the reference engine if a kind's grammar has no kernel."""
    if wanted == "reference":
        return wanted
    from leaklens.counting.search import is_compiled

    return "fast" if all(map(is_compiled, kinds)) else "reference"


def open_locator(pairs: pl.DataFrame, settings: SearchSettings, engine: Engine) -> Locator:
    """Prepare an engine's search for the labels of these pairs."""
    if engine_for(engine, settings.kind) == "reference":
        return ReferenceSearch(pairs, settings)
    from leaklens.counting.search import Search

    return Search(pairs, settings)
