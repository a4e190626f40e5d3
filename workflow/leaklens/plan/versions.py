"""The version of each content-keyed stage.

Raise one when the stage's output changes for the same input. Its jobs then run again, with all that
follows them. No other change to the code re-runs these stages.
"""

VERSIONS = {
    "pairs": 1,
    "discover": 1,
    "mail_bodies": 1,
    "scan": 1,
    "contexts": 1,
    "prompts": 1,
    "model_card": 1,
    "generate": 1,
    "sequences": 1,
    "extract": 1,
    "plant": 1,
    "train": 1,
    "scrub": 1,
}
