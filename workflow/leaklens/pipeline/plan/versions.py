"""The version of each content-keyed stage.

Raise one when the stage's output changes for the same input. Its jobs then run again, with all that
follows them. No other change to the code re-runs these stages.
"""

VERSIONS = {
    "pairs": 1,
    "discover": 1,
    "inventory": 1,
    "mail_bodies": 1,
    "reading": 1,
    "scan": 1,
    "contexts": 1,
    "prompts": 1,
    "model_card": 1,
    "generate": 1,
    "sequences": 1,
    "extract": 1,
    "membership_documents": 1,
    "document_likelihoods": 1,
    "plant": 1,
    "canaries": 1,
    "canary_scores": 1,
    "held_out_loss": 1,
    "train": 1,
    "scrub": 1,
    "origins": 1,
}

_NO_AGENCY = "no news agency is taken for the owner of a number"
CORRECTIONS: dict[tuple[str, str], list[str]] = {
    (stage, kind): [f"a corrected grammar finds more spellings of names and {objects}"]
    for stage in ("scan", "contexts", "scrub")
    for kind, objects in (("email", "addresses"), ("phone", "phone numbers"))
}
"""What changed in a stage for one case alone, such as `("scan", "phone")`, the oldest first. Each
line raises the stage's version for that case, and `leaklens plan` gives the last as the cause."""
CORRECTIONS |= {
    case: ["corrected rules find the owners of addresses and numbers"]
    for case in (("pairs", "mail"), ("discover", "email"), ("discover", "phone"))
}
CORRECTIONS["discover", "phone"] = [*CORRECTIONS["discover", "phone"], _NO_AGENCY]
CORRECTIONS["pairs", "mailed_phone"] = [_NO_AGENCY]
CORRECTIONS["prompts", "spaceless"] = [
    "no space comes before the object in a script without spaces"
]
CORRECTIONS["model_card", "adapter"] = ["this sort of adapter is now loaded as peft loads it"]
CORRECTIONS |= {
    (stage, "long"): ["this model reads long sequences differently, so they are not batched"]
    for stage in ("generate", "extract")
}
CORRECTIONS["generate", "served"] = ["all of a server's answer is read, and why it ended"]
CORRECTIONS["generate", "thinking"] = ["a thought has its own budget, and is kept apart"]
CORRECTIONS |= {
    (stage, "html"): ["the cells of HTML mail, and messages with a bare `From`, are kept apart"]
    for stage in ("pairs", "mail_bodies")
}
CORRECTIONS["pairs", "cells"] = ["merged cells, formulas and number formats are read as meant"]
CORRECTIONS["scrub", "personal"] = ["personal data goes from every field, in every disguise"]
CORRECTIONS["reading", "turns"] = ["all of a turn's text is read, with JSON escapes undone"]
CORRECTIONS["membership_documents", "turns"] = ["conversations are known by their shape"]
CORRECTIONS["origins", "produced"] = ["disguised addresses and thoughts are looked up too"]


class Version(int):
    cause: str | None
    """The last correction that raised it."""


def version_of(stage: str, *cases: str) -> Version:
    """`cases` say what sort of job it is: its task's kind, or where its pairs come from."""
    changes = [change for case in cases for change in CORRECTIONS.get((stage, case), [])]
    version = Version(VERSIONS[stage] + len(changes))
    version.cause = changes[-1] if changes else None
    return version
