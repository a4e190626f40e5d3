"""Numbers and headings as the report's findings and tables write them."""


def number(value: float) -> str:
    """Write three digits that matter, and every digit before the point."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return "0" if value == 0 else f"{value:#.3g}".removesuffix(".")


def heading(name: str) -> str:
    """Write a column's or a file's name as words."""
    capitals = {
        "aes": "AES",
        "auc": "AUC",
        "tpr": "TPR",
        "brier": "Brier",
        "sha256": "SHA-256",
        "vs": "against",
    }
    words = " ".join(capitals.get(word, word) for word in name.split("_"))
    words = words.replace("non verbatim", "non-verbatim").replace("held out", "held-out")
    return words[:1].upper() + words[1:]


def interval(low: float, high: float) -> str:
    """Write the two ends of a 95% interval."""
    return f"95% interval {number(low)} to {number(high)}"
