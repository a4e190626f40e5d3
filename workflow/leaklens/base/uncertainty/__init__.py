"""How sure a share is: intervals, and the clusters of pairs that they allow for."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.base.uncertainty.clusters import (
        IDS,
        Integers,
        clusters_of,
        codes,
        objects_of,
        subjects_of,
    )
    from leaklens.base.uncertainty.distributions import Floats, expit, sign_test, t_critical, t_test
    from leaklens.base.uncertainty.intervals import (
        LEAST_FREEDOM,
        Mean,
        Z,
        by_group,
        clustered_mean,
        clustered_share,
        effective_count,
        share,
        wilson,
    )
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "IDS", "LEAST_FREEDOM", "Floats", "Integers", "Mean", "Z", "by_group", "clustered_mean",
    "clustered_share", "clusters_of", "codes", "effective_count", "expit", "objects_of", "share",
    "sign_test", "subjects_of", "t_critical", "t_test", "wilson",
]  # fmt: skip
