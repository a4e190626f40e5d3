"""What the rules find, and what they leave."""

import json
import random

import pytest

from invented_secrets import invented_keys, private_key, random_text
from leaklens.items.inventory import scan
from leaklens.items.inventory.rules import Rules

RULES = Rules()
HEX = random_text(0, 32, "0123456789abcdef")

# The text, with each item between bars, and their kinds.
CASES = [
    ("Write to |ann.lee@example.org|.", "email"),
    ("请写信到 |ann＠example.org| 谢谢", "email"),
    ("See logo@2x.png or icon@large.svg", ""),
    ("Call |(713) 555-0142| or |+44 20 7946 0958|.", "phone phone"),
    ('{"phone": "|7135550142|"}', "phone"),
    ("It rang from |713–555–0142| twice", "phone"),
    ("電話は|７１３-５５５-０１４２|です", "phone"),
    ("You can ring me on |020 7946 0958|", "local_phone"),
    ("Phone:\n|555 0142|\n", "local_phone"),
    ("Order 7135550142 and invoice 713-555-0142 from 1990-1995, ISBN 0-306-40615-2", ""),
    ("Call me on 12.05.2024, or call at 10.30", ""),
    ("The card is |4111 1111 1111 1111| 12/27", "card"),
    ("I paid with |5555-5555-5555-4444|, then |378282246310005|.", "card card"),
    ("The card is 4111 1111 1111 1112, and tracking number 4111111111111111", ""),
    ("Pay to |DE89 3704 0044 0532 0130 00| from |gb82west12345698765432|", "iban iban"),
    ("IBAN |BE68 5390 0754 7034| with thanks", "iban"),
    ("Pay to DE88370400440532013000", ""),
    ("Mine is |536-90-4399|, and not 000-12-3456", "national_id"),
    ("NI number |AB 12 34 56 C|; passport no. |X1234567|", "national_id national_id"),
    ("DNI |12345678Z| and CPF |390.533.447-05|, not 12345678A", "national_id national_id"),
    ("My BSN is |111222333|, not 111222333.", "national_id"),
    ("NHS number: |943 476 5919|", "national_id"),
    ("From |93.184.216.34|:443 and |2606:2800:220:1:248:1893:25c8:1946|.", "ip ip"),
    ("10.0.0.7, 192.168.1.20, 127.0.0.1, 8.8.8.8, 999.1.1.1, version 91.0.44.72, 3.2.1.4", ""),
    ("My date of birth is |21 May 1984|. It came on 3 June 2020.", "date"),
    (
        "When was Orla born?\nOn |4 June 1994|. Look up her file.\nIt is |MRN-702202|.",
        "date identifier",
    ),
    ("Her record number is |MRN-482113|, and it is account number 7.", "identifier"),
    (f"The token I use is |{HEX}|.", "secret"),
    ("My key is |TK-4821-QRZP-9917|, and the primary key is customer_id_2", "secret"),
    ("The key was E-flat-major. I tried |sk" + "-test-1234567890abcdef|.", "secret"),
    (f"Fixed in commit {HEX}, see https://example.org/{HEX}", ""),
    (f"The call was call_{random_text(0, 24)} in getUserAccountByIdV2Async", ""),
    ("My password is |Tr0ub4dor&3|. The password is wrong, password: <yours>", "secret"),
    ("api_key = 'sk_live_your_key_goes_here_1234'", ""),
    (f"postgres://bo:|{random_text(1, 12)}|@db.shop.test/x", "secret"),
]


def found(text, rules=RULES):
    return [(text[start:end], kind) for start, end, kind in rules.find(text)]


@pytest.mark.parametrize(("marked", "kinds"), CASES, ids=range(len(CASES)))
def test_items_are_found_whole_and_with_their_kinds(marked, kinds):
    pieces = marked.split("|")
    assert found("".join(pieces)) == list(zip(pieces[1::2], kinds.split(), strict=True))


@pytest.mark.parametrize(
    "text",
    ["I used {}, why?", "Zoë (key: {}).", '{{"token": "{}"}}', "{}", "Is it `{}`?", "X={}\n"],
)
def test_keys_are_found_in_prose_as_in_code(text):
    keys = [key for seed in range(5) for key in invented_keys(seed).values()]
    assert [found(text.format(key)) for key in keys] == [[(key, "secret")] for key in keys]


def test_a_private_key_is_listed_by_its_lines_and_a_long_token_in_pieces():
    text, lines = private_key()
    for written in (text, json.dumps({"private_key": text})):
        assert found(f"Here it is:\n{written}\nThanks") == [(line, "secret") for line in lines]
    token = random_text(0, 450)
    assert [piece for piece, _ in found(f"Bearer {token}")] == [
        token[at : at + 150] for at in (0, 150, 300)
    ]


def test_a_region_and_the_users_patterns_add_to_the_rules():
    text = "Order ord-123456 of 020 7946 0958"
    assert found(text, Rules([r"ORD-\d{6}"], "GB")) == [
        ("ord-123456", "identifier"),
        ("020 7946 0958", "phone"),
    ]


def test_triggers_find_what_a_reading_of_the_whole_text_does():
    texts = [marked.replace("|", "") for marked, _ in CASES] + [*invented_keys().values()]
    for seed in range(60):
        draw = random.Random(seed)
        filler = (draw.choice(["", "naïve words " * draw.randrange(60)]) for _ in range(8))
        text = "".join(f"{words}{draw.choice(texts)}{draw.choice(' .;')} " for words in filler)
        assert RULES.find(text) == RULES.find_slowly(text), seed


def test_documents_are_read_together_as_each_is_alone(monkeypatch):
    texts = [marked.replace("|", "") for marked, _ in CASES] + ["My card", "630427373398", ""]
    monkeypatch.setattr(scan, "_CHARACTERS_AT_ONCE", 500)
    assert scan.by_rules(RULES)(texts) == [RULES.find(text) for text in texts]


def test_recall_and_precision_on_presidios_sentences(shared_data):
    from benchmarks.inventory import KINDS_OF_FORM, accuracy, by_leaklens, sentences

    records = sentences(shared_data)
    scores = accuracy(records, by_leaklens([record["text"] for record in records]))
    assert all(min(scores[kind]) >= 0.95 for kind in KINDS_OF_FORM), scores
