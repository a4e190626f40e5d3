"""Facts: both labels are literal text."""

from types import MappingProxyType

from leaklens.kinds.base import Kind
from leaklens.text import Match, find_label, fold


class Fact(Kind):
    name = "fact"
    personal = False
    prompts = MappingProxyType({})  # Each pair brings its relation's template.
    main_prompt = "default"
    new_tokens = 10
    min_bin = 100
    case_sensitive = True

    def object_key(self, label: str) -> str:
        return label

    def predict(self, generation: str) -> str | None:
        return generation.strip() or None

    def is_correct(self, prediction: str, label: str, match: Match, case_sensitive: bool) -> bool:
        if not case_sensitive:
            prediction, label = fold(prediction), fold(label)
        return next(find_label(prediction, label, match), None) is not None
