"""Keys that open nothing, made at run time so that no scanner takes this file for a leak."""

import random
import string

_MIXED = string.ascii_letters + string.digits


def random_text(seed, length, letters=_MIXED):
    return "".join(random.Random(f"{seed} {length}").choices(letters, k=length))


def invented_keys(seed=0):
    """By provider or sort."""
    return {
        "stripe": "sk_" + "live_" + random_text(seed, 24),
        "stripe test": "sk_" + "test_" + random_text(seed, 25),
        "github": "gh" + "p_" + random_text(seed, 36),
        "gitlab": "gl" + "pat-" + random_text(seed, 20),
        "aws": "AK" + "IA" + random_text(seed, 16, string.ascii_uppercase + "234567"),
        "openai": "sk-" + "proj-" + random_text(seed, 48),
        "hub": "h" + "f_" + random_text(seed, 34, string.ascii_letters),
        "google": "AI" + "za" + random_text(seed, 35),
        "own": "acme_" + random_text(seed, 30),
    }


def private_key(seed=0):
    """The key's text, and the lines of its body."""
    lines = [random_text(f"{seed} {number}", 64) for number in range(6)]
    marks = [f"-----{word} RSA PRIVATE " + "KEY-----" for word in ("BEGIN", "END")]
    return "\n".join([marks[0], *lines, marks[1]]), lines
