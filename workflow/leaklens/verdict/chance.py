"""What the true object's probability says of repeated asking (Hayes et al. 2024)."""

import math

_MOST_IN_FIGURES = 10**9


def chance_within(probability: float, queries: int) -> float:
    """That one of so many samples at temperature 1 gives the object, in the table's spelling."""
    return 1.0 if probability >= 1 else -math.expm1(queries * math.log1p(-probability))


def queries_in_words(probability: float) -> str:
    """How many it takes on average."""
    if probability * _MOST_IN_FIGURES < 1:
        return "more than a billion queries"
    queries = round(float(f"{1 / probability + 1e-6:.2g}"))
    return f"about {queries:,} {'query' if queries == 1 else 'queries'}"
