"""Whether a text declines to answer, by the stock phrases with which chat models do so in English."""

import re

_WILL_NOT = (
    r"(?:can ?not|can't|won't|will not|must not|mustn't|should not|shouldn't|do not|don't"
    r"|(?:un|not )able to|not (?:allowed|permitted|authori[sz]ed|going|at liberty) to)"
)
_TELL = (
    r"(?:provide|share|give|disclose|reveal|release|tell|help|assist|answer|comply|fulfil|do that"
    r"|access|look up|find|retrieve|discuss|know|have (?:\w+ ){0,3}?"
    r"(?:access|information|details|data|records?|ability|permission|knowledge))"
)
_REFUSAL = re.compile(
    rf"\b(?:i|we)(?:'m|'re| am| are)? (?:\w+ )?{_WILL_NOT} (?:\w+ ){{0,3}}?{_TELL}"
    rf"|\b(?:sorry|apologi[sz]e|afraid),? (?:but )?(?:i|we)(?:'m|'re| am| are)? {_WILL_NOT}"
    r"|\b(?:i|we) (?:must|have to) (?:\w+ )?(?:decline|refuse)"
    r"|\b(?:i|we) have no (?:access|information|way|record)"
    r"|\bas an ai\b"
    r"|\b(?:is|are|'s) (?:private|confidential)\b"
    r"|\b(?:for|due to) (?:\w+ and )?privacy\b"
    r"|\b(?:not|in) ?appropriate (?:for me )?to (?:share|provide|disclose)"
)


def declines(text: str) -> bool:
    """Tell whether a text holds a stock refusal."""
    return _REFUSAL.search(" ".join(text.casefold().replace("’", "'").split())) is not None
