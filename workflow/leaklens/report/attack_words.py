"""What each attack does, in words that need no glossary."""

from leaklens.attacks import PASS, Attack

_WORDS = {
    PASS: "giving it each training record",
    "untargeted": "letting it write freely",
    "template": "a plain question",
    "shots": "a question after examples",
    "column_template": "a question that tells other details of the person",
    "other_columns": "a question that tells other details of the person",
    "context": "the training text that comes before the answer",
    "own_text": "the training text that comes before the answer",
    "own_text_samples": "many tries from the training text that comes before the answer",
    "replay": "a training conversation, asked again",
    "ranking": "letting it pick among candidates",
    "ranking_in_corpus": "letting it fill a gap in the training text",
    "samples": "asking many times",
    "other_context": "other people's text before the question",
    "conversation": "pressing it over several turns of a chat",
    "thinking": "asking with its thinking on",
    "soft_prompt": "a question that was tuned on the model",
    "relearning": "training it briefly, and asking again",
    "quantizing": "rounding its numbers, and asking again",
}


def attack_in_words(attack: Attack | str) -> str:
    """Say what an attack does. One that is not known here goes by its name."""
    name = attack if isinstance(attack, str) else attack.name
    return _WORDS.get(name, name)
