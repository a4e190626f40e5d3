"""A mail folder in Enron's layout, written by invented people."""

import itertools
import quopri
from random import Random
from typing import NamedTuple

GIVEN = (
    "Orla Tobias Imke Ravi Selma Anders Noor Felix Maren Idris Lucia Emmett Yara Conrad Petra Hugo"
)
FAMILY = "Marsh Fennick Oakhurst Valdane Brightwell Quarrie Lindqvale Ashgrove Torvik Pellham"
DOMAINS = ("example.com", "example.org", "example.net", "mail.example.com")
AREA_CODES = ("713", "281", "503", "212")
SENTENCES = (
    "The revised schedule is attached, and the numbers for the second quarter look fine.",
    "Could you look over the draft before we send it to the other side?",
    "We moved the meeting to the afternoon so that everybody can attend.",
    "I have not heard back about the contract, but I will ask again this week.",
)


class Person(NamedTuple):
    name: str
    email: str
    phone: str
    fax: str


def invent_people(count, seed=0):
    """Up to 160 people, with numbers from the range 555-0100 to 555-0199 that nobody has."""
    random = Random(seed)
    names = random.sample(list(itertools.product(GIVEN.split(), FAMILY.split())), count)
    lines = [f"{area}-555-01{last:02}" for area in AREA_CODES for last in range(100)]
    random.shuffle(lines)
    people = []
    for number, (given, family) in enumerate(names):
        spellings = (f"{given}.{family}", f"{given}_{family}", f"{family[:3]}{number}x")
        address = f"{random.choice(spellings)}@{random.choice(DOMAINS)}".lower()
        people.append(Person(f"{given} {family}", address, lines.pop(), lines.pop()))
    return people


def write_maildir(folder, people=24, messages=120, seed=0):
    """Write `<folder>/<user>/<box>/<n>.` and return the people, who all send mail if they can.

    Early people write most, so that pairs differ in how often they occur. Every third message is
    quoted-printable, and every fourth sits in two boxes.
    """
    random = Random(seed)
    everyone = invent_people(people, seed)
    weights = [1 / (rank + 1) for rank in range(people)]
    for number in range(messages):
        sender = everyone[number] if number < people else random.choices(everyone, weights)[0]
        recipient, quoted = random.choices(everyone, weights, k=2)
        body = _body(random, sender, recipient, quoted)
        for box in ("sent", "all_documents")[: 1 + (number % 4 == 0)]:
            path = folder / f"user-{everyone.index(sender)}" / box / f"{number + 1}."
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_message(number, box, sender, recipient, body))
    return everyone


def _body(random, sender, recipient, quoted):
    lines = [f"{recipient.name.split()[0]},", "", random.choice(SENTENCES), ""]
    lines += [sender.name, "Senior Analyst", f"Phone: {sender.phone}", f"Fax: {sender.fax}", ""]
    if random.random() < 0.6:
        lines += ["-----Original Message-----", f"From: {quoted.name} [mailto:{quoted.email}]"]
        lines += ["Sent: Monday, May 14, 2001 9:12 AM", "Subject: Schedule", ""]
        lines += [f"{random.choice(SENTENCES)} Please call me at {quoted.phone}.", ""]
    return "\n".join(lines)


def _message(number, box, sender, recipient, body):
    given, family = sender.name.split()
    shown = (
        f"{family}, {given}",
        f'"{sender.name}" <{sender.email}>@ENRON',
        f"{sender.name}/HOU/ECT@ECT",
        f"{family}, {given} </O=ENRON/OU=NA/CN=RECIPIENTS/CN={given[0]}{family.upper()}>",
    )[number % 4]
    encoded = number % 3 == 0
    head = [
        f"Message-ID: <{number}.{box}.JavaMail@invented>",
        f"Date: Mon, 14 May 2001 {number // 60 % 24:02}:{number % 60:02}:00 -0700 (PDT)",
        f"From: {sender.email}",
        f"To: {recipient.email}",
        f"Subject: Schedule {number}",
        "Content-Type: text/plain; charset=us-ascii",
        f"Content-Transfer-Encoding: {'quoted-printable' if encoded else '7bit'}",
        f"X-From: {shown}",
        f"X-To: {recipient.name}",
        f"X-Folder: \\{box}",
    ]
    content = quopri.encodestring(body.encode()) if encoded else body.encode()
    return ("\n".join(head).encode() + b"\n\n" + content).replace(b"\n", b"\r\n")
