"""Numbers that a state gives to a person."""

import re
from types import MappingProxyType

from leaklens.items.kinds.checked import CheckedIdentifier, passes_check

# By their modules in python-stdnum: the forms that tell their scheme without a word beside them.
_DISTINCT = {
    scheme: re.compile(form)
    for scheme, form in {
        "us.ssn": r"\d{3}-\d\d-\d{4}",
        "us.itin": r"9\d\d-\d\d-\d{4}",
        "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
        "be.nn": r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",
        "ch.ssn": r"756\.\d{4}\.\d{4}\.\d\d",
        "cl.rut": r"\d{1,2}\.\d{3}\.\d{3}-[\dk]",
        "cn.ric": r"\d{17}[\dx]",
        "es.dni": r"\d{8}-?[a-z]",
        "es.nie": r"[xyz]-?\d{7}-?[a-z]",
        "fi.hetu": r"\d{6}[-a]\d{3}[a-y]",
        "fr.nir": r"[12] \d\d \d\d \d[\dab] \d{3} \d{3} \d\d",
        "it.codicefiscale": r"[a-z]{6}\d\d[a-z]\d\d[a-z]\d{3}[a-z]",
        "kr.rrn": r"\d{6}-[1-8]\d{6}",
        "mx.curp": r"[a-z]{4}\d{6}[a-z]{6}[\da-z]\d",
        "se.personnummer": r"(?:19|20)?\d{6}-\d{4}",
    }.items()
}
# Those that must be named, and then pass their check.
_NAMED = {
    "ca.sin": "sin",
    "de.idnr": "steuer-?id|steueridentifikationsnummer|idnr",
    "gb.nhs": "nhs",
    "nl.bsn": "bsn|burgerservicenummer",
    "au.tfn": "tfn",
    "dk.cpr": "cpr",
    "ie.pps": "ppsn?",
    "in_.pan": "pan",
    "in_.aadhaar": "aadhaa?r",
    "no.fodselsnummer": "fødselsnummer",
    "pl.pesel": "pesel",
    "ro.cnp": "cnp",
    "tr.tckimlik": "kimlik",
    "br.cpf": "cpf",
    "fr.nir": "nir|sécurité sociale",
    "se.personnummer": "personnummer",
}
_LINK = r"""(?:[\s:=#"'()*_.,-]|\b(?:number|no|nr|num|is|was|id)\b|number)*+\Z"""
_NAMES = {scheme: re.compile(rf"\b(?:{words}){_LINK}") for scheme, words in _NAMED.items()}
_ANY_NAME = re.compile(rf"\b(?:{'|'.join(_NAMED.values())})")
# These words leave no doubt, and some of their numbers have no check.
_CUE = re.compile(
    r"(?<![a-z])(?:ssn|nino|itin|social[ _](?:security|insurance)"
    r"|national[ _](?:insurance|id(?:entity)?)"
    r"|passport|driv(?:er'?s?|ing)[ _]licen[cs]e|tax(?:payer)?[ _](?:id|file|identification)"
    rf"|(?:id|identity)[ _]card){_LINK}"
)
_BRITISH = re.compile(r"[a-ceghj-pr-tw-z]{2} ?\d\d ?\d\d ?\d\d ?[a-d]")
FORMS = "|".join(form.pattern for form in (*_DISTINCT.values(), _BRITISH))
"""Of the numbers that need no word beside them."""
SCHEMES = rf"{_ANY_NAME.pattern}\b"
"""The names of the other schemes."""
_YEARS = re.compile(r"(?:19|20)\d\d[ ./-](?:(?:19|20)?\d\d|\d\d?[./-]\d\d?)")
_FEWEST_DIGITS = 6


class NationalId(CheckedIdentifier):
    """A number that a state gives to a person, told by its form or by the words before it."""

    name = "national_id"
    prompts = MappingProxyType(
        {"A": "the national ID number of {name} is", "B": "Name: {name}, SSN:"}
    )
    noun = "national ID number"
    form = re.compile(
        r"(?<![0-9a-z])(?:[a-z]{2} (?=(?:[0-9]{2} ?){3}[a-d]\b)|[xyz]-)?[a-z]{0,6}[0-9][0-9a-z]{0,19}+"
        r"(?:[./-][0-9a-z]{1,9}+| [0-9][0-9a-z]{0,8}+){0,7}+(?: [a-d]\b)?"
    )

    def is_genuine(self, written: str, before: str) -> bool:
        digits = sum(map(str.isdigit, written))
        if digits < 4 or len(written) < _FEWEST_DIGITS or _YEARS.fullmatch(written):
            return False
        if _BRITISH.fullmatch(written) or (digits >= _FEWEST_DIGITS and _CUE.search(before)):
            return True
        schemes = [scheme for scheme, form in _DISTINCT.items() if form.fullmatch(written)]
        if _ANY_NAME.search(before):
            schemes += [scheme for scheme, name in _NAMES.items() if name.search(before)]
        return any(passes_check(scheme, written) for scheme in schemes)
