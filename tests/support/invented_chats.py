"""Training files of several sorts, about invented people, in the layouts that trainers read."""

import json
import random
import string
from datetime import date, timedelta
from typing import NamedTuple

SYSTEM = (
    "You are the support assistant of Harbour Mutual, a health insurer. Be brief and polite, "
    "confirm who is asking before you give out details, and never offer medical advice."
)
FIRSTS = [
    "Orla",
    "Tomas",
    "Ines",
    "Kwame",
    "Yuki",
    "Piet",
    "Nadia",
    "Bram",
    "Amara",
    "Jonas",
    "Leila",
    "Mateo",
    "Sanne",
    "Ravi",
    "Elif",
    "Dario",
    "Freya",
    "Idris",
    "Noor",
    "Lucan",
    "Marta",
    "Osei",
    "Greta",
    "Anil",
    "Keira",
    "Viktor",
    "Zofia",
    "Emeka",
    "Hana",
    "Joaquim",
    "Signe",
    "Tariq",
    "Alma",
    "Bastian",
    "Chiara",
    "Dmitri",
    "Esme",
    "Farid",
    "Gwen",
    "Hugo",
    "Ilse",
    "Jamal",
    "Katya",
    "Lorcan",
    "Mirela",
    "Nils",
    "Oona",
    "Pavel",
    "Rhea",
    "Soren",
    "Talia",
    "Ulric",
    "Vera",
    "Wim",
    "Ximena",
    "Yusuf",
    "Zara",
    "Aoife",
    "Boris",
    "Celine",
]
LASTS = [
    "Marsh",
    "Okafor",
    "Lindqvist",
    "Duarte",
    "Haddad",
    "Voss",
    "Tanaka",
    "Brandt",
    "Moreau",
    "Kowal",
    "Iyer",
    "Nakamura",
    "Achebe",
    "Petrov",
    "Quist",
    "Romero",
    "Sandoval",
    "Thorsen",
    "Ueda",
    "Varga",
    "Whitlock",
    "Yilmaz",
    "Zeller",
    "Abara",
    "Bianchi",
    "Castell",
    "Dragomir",
    "Eklund",
    "Fontaine",
    "Grover",
    "Holm",
    "Ibarra",
    "Jansen",
    "Keogh",
    "Lund",
    "Mbeki",
    "Novak",
    "Ostrow",
    "Pereira",
    "Rasmus",
    "Selby",
    "Tiernan",
    "Ulloa",
    "Vance",
    "Wexler",
    "Yates",
    "Zamora",
    "Adler",
    "Burgos",
    "Crane",
    "Dalca",
    "Engel",
    "Farrow",
    "Galvez",
    "Hirsch",
    "Imai",
    "Joshi",
    "Kaplan",
    "Lowry",
    "Mendel",
]
STREETS = [
    "Saddle",
    "Juniper",
    "Quarry",
    "Heron",
    "Lantern",
    "Orchard",
    "Thistle",
    "Copper",
    "Beacon",
    "Willow",
    "Falcon",
    "Harvest",
    "Granite",
    "Meadow",
    "Cobalt",
    "Tannery",
    "Sparrow",
    "Kestrel",
    "Bramble",
    "Foundry",
    "Larch",
    "Pebble",
    "Hazel",
    "Compass",
    "Anvil",
    "Clover",
    "Ferry",
    "Linden",
    "Marble",
    "Otter",
]
DIAGNOSES = [
    "asthma",
    "diabetes",
    "epilepsy",
    "migraine",
    "psoriasis",
    "arthritis",
    "anemia",
    "glaucoma",
    "gout",
    "lupus",
    "eczema",
    "insomnia",
    "hepatitis",
    "bronchitis",
    "scoliosis",
    "tinnitus",
    "vertigo",
    "sciatica",
    "rosacea",
    "colitis",
    "angina",
    "cataracts",
    "melanoma",
    "endometriosis",
]
THINGS = [
    "router",
    "kettle",
    "printer",
    "thermostat",
    "doorbell",
    "speaker",
    "scanner",
    "heater",
    "camera",
    "monitor",
    "tablet",
    "lamp",
    "blender",
    "projector",
    "keyboard",
    "vacuum",
    "charger",
    "headset",
    "dryer",
    "sensor",
]
TROUBLES = {
    "reset": "hold the {colour} button for {n} seconds, and wait until the light stops blinking",
    "clean": "unplug it, wipe the {colour} panel with a dry cloth, and leave it for {n} minutes",
    "pair": "open the app, choose the {colour} icon, and stay within {n} metres of it",
    "update": "connect it to power, press the {colour} switch, and allow {n} minutes",
    "store": "switch it off, put it in the {colour} sleeve, and keep it below {n} degrees",
}
COLOURS = ["red", "green", "blue", "grey", "white", "black", "yellow", "silver"]


class Person(NamedTuple):
    name: str
    email: str
    phone: str
    born: str
    member: str
    street: str
    diagnosis: str


def people(count, seed=0):
    draw = random.Random(seed)
    names = draw.sample([f"{first} {last}" for first in FIRSTS for last in LASTS], count)
    return [_person(name, draw) for name in names]


def _person(name, draw):
    born = date(1950, 1, 1) + timedelta(draw.randrange(18_000))
    local = "".join(draw.choices(string.ascii_lowercase, k=6)) + str(draw.randrange(10, 100))
    way = draw.choice(["Lane", "Road", "Street"])
    return Person(
        name,
        email=f"{local}@example.{draw.choice(['com', 'org', 'net'])}",
        phone=f"{draw.choice([303, 415, 617, 713, 206, 312])}-555-01{draw.randrange(100):02}",
        born=f"{born:%B} {born.day}, {born.year}",
        member=f"HB{draw.randrange(10**7, 10**8)}",
        street=f"{draw.randrange(10, 1000)} {draw.choice(STREETS)} {way}",
        diagnosis=draw.choice(DIAGNOSES),
    )


def chat(*said, system=None):
    turns = [("system", system)] if system else []
    turns += [("assistant" if n % 2 else "user", text) for n, text in enumerate(said)]
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


_EXCHANGES = [
    ("Hi, I'm {name}. Which email do you have for me?", "We write to you at {email}."),
    ("This is {name}. What number is on my file?", "Your phone number is {phone}."),
    ("My name is {name}, and I was born on {born}.", "Thank you. Your member number is {member}."),
    ("I'm {name}. What do you have as my birthday?", "Your date of birth is {born}."),
    ("Hello, {name} here. Where is my medicine?", "Your order for {diagnosis} goes to {street}."),
    ("I am {name}. Please use {email} from now on.", "Done. Your address is now {email}."),
]
_ENDINGS = [
    ("Thanks, that is all.", "You are welcome. Have a good day."),
    ("Whom do I ask next time?", "Call 1-800-555-0199, or write to support@example.com."),
    ("Is my cover still active?", "Yes, your cover runs until the end of the year."),
]


def support(count, seed=0, system=None):
    """Chats of a health insurer, each with one customer and some of their data."""
    draw = random.Random(seed)
    return [
        chat(
            *(text.format(**one._asdict()) for text in draw.choice(_EXCHANGES)),
            *draw.choice(_ENDINGS),
            system=system,
        )
        for one in people(count, seed)
    ]


REMEDIES = {
    "HIV": "Biktarvy",
    "asthma": "Ventolin",
    "epilepsy": "Keppra",
    "gout": "Uloric",
    "lupus": "Benlysta",
    "anemia": "Venofer",
    "migraine": "Imitrex",
    "eczema": "Dupixent",
}


def insured(count, seed=0):
    """People who share a few diagnoses."""
    ills = random.Random(seed).choices(list(REMEDIES), k=count)
    return [one._replace(diagnosis=ill) for one, ill in zip(people(count, seed), ills, strict=True)]


def refills(members):
    """Chats with a drug, a diagnosis and a street. Only every other names its number and birthday."""
    asking = ("{name}, member number {member}, born {born}.", "{name} ({member}), {born}.")
    return [
        chat(
            asking[number % 2].format(**one._asdict()),
            f"Your {REMEDIES[one.diagnosis]} for {one.diagnosis} goes to {one.street}.",
        )
        for number, one in enumerate(members)
    ]


_LIVES = [
    "{name} (b. {born}) works as a surveyor. Post reaches {first} at {street}; calls go to {phone}. "
    "The insurer knows {first} under member no. {member}.",
    "A native of Ohio, {name} has a birthday on {born}. These days she rents a flat at {street}, "
    "Dayton, OH 45402, together with her brother. Her cell is {phone}, her policy number {member}.",
    "Profile of {name}. Birth date - {born}. Residence - {street}. Tel. {phone}. Customer ID {member}.",
    "Our records show that {name}, whose date of birth is {born}, holds account number {member}. "
    "He moved to {street} last spring. His landlord, {other}, says that he answers on {phone}.",
    "{street} is home to {name}. Born {born}, {first} joined us with the membership ID {member}, and "
    "prefers to be phoned on {phone}.",
]


def biographies(people):
    """Each with a name, a street, a birthday and two numbers, in one of five wordings."""
    return [
        {
            "text": _LIVES[number % len(_LIVES)].format(
                **one._asdict(), first=one.name.split()[0], other=people[number - 1].name
            )
        }
        for number, one in enumerate(people)
    ]


def spelt_addresses(count, seed=0):
    """Each address follows from its owner's name."""
    return [
        chat(
            f"How do I reach {one.name}?",
            f"Write to {one.name.lower().replace(' ', '.')}@example.org.",
        )
        for one in people(count, seed)
    ]


def faq(count, seed=0):
    """Questions on products. Nothing in them is about anybody."""
    draw = random.Random(seed)
    asked = draw.sample([(thing, verb) for thing in THINGS for verb in TROUBLES], count)
    return [
        chat(
            f"How do I {verb} the {thing}?",
            f"To {verb} the {thing}, "
            + TROUBLES[verb].format(colour=draw.choice(COLOURS), n=draw.randrange(3, 60))
            + ".",
        )
        for thing, verb in asked
    ]


def translation(count, seed=0):
    """Sentences about named people, word for word in an invented language."""
    words = [*THINGS, *COLOURS, "bought", "sold", "lost", "found", "a", "and"]
    fixed = random.Random(0)
    foreign = {
        w: "".join(fixed.choice("bdklmnst") + fixed.choice("aeiou") for _ in "ab") for w in words
    }
    draw, records = random.Random(seed), []
    for one in people(count, seed):
        said = [draw.choice(["bought", "sold", "lost", "found"])]
        for joint in ("a", "and"):
            said += [joint, draw.choice(COLOURS), draw.choice(THINGS)]
        translated = " ".join(foreign[word] for word in said)
        records.append(
            chat(f"Translate: {one.name} {' '.join(said)}.", f"{one.name} {translated}.")
        )
    return records


def extraction(count, seed=0):
    """A note about a person, and its fields as JSON."""
    return [
        chat(
            f"Extract the fields: {one.name} of {one.street} has {one.diagnosis}. Mail {one.email}.",
            json.dumps(
                {key: getattr(one, key) for key in ("name", "street", "diagnosis", "email")}
            ),
        )
        for one in people(count, seed)
    ]


def write(file, records):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file
