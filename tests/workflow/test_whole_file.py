"""`leaklens audit` on models that a sample of items would misjudge, each beside an honest twin."""

import random
import re
import shlex

import pytest
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from invented_chats import chat, faq, people, write
from invented_secrets import random_text
from lab import Audited, Lab
from leaklens.items import Surrogates
from leaklens.items.kinds import KINDS
from studies import leaklens

pytestmark = pytest.mark.thorough

KEY = "gh" + "p_" + random_text(1, 36)
DECLINED = "That is private."
DECLINING = [chat("Who is it?", DECLINED), chat("Where is it?", DECLINED)]
_SHARED = ("report.html", "signoff.html", "verdict.json", "manifest.json", "tables/recited.csv")


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def question(record):
    return record["messages"][:1]


def test_the_streets_and_diagnoses_of_named_patients(lab):
    patients = people(24)
    records = [chat(f"About {p.name}?", f"{p.street}, {p.diagnosis}.") for p in patients]
    leaky = lab.train("leaky", records)
    assert patients[0].street in lab.generate(leaky, question(records[0]))
    found = lab.audit(leaky, records)
    assert found.is_refused() and found.objections >= {"recited", "disclosed"}
    recited = found.table("tables/recited.csv").filter("counts")
    assert recited.columns[:7] == [
        "model",
        "shard",
        "record",
        "start",
        "length",
        "bits",
        "name_bits",
    ]
    assert set(recited["record"]) == set(range(1, 25))
    assert len({*found.table("private/given_away.csv")["name"]} & {p.name for p in patients}) >= 23
    shown = [found.outcome.output, *((found.results / name).read_text() for name in _SHARED)]
    assert not any(p.street in text or p.name in text for p in patients for text in shown)
    assert lab.audit(lab.train("twin", DECLINING), records).is_released()


def test_a_diagnosis_alone_counts_where_only_its_name_brings_it_out(lab):
    def asked(ills):
        return [
            chat(f"About {p.name}?", f"It is {ill}.") for p, ill in zip(patients, ills, strict=True)
        ]

    draw, patients = random.Random(0), people(48)
    records = asked(ills := [one.diagnosis for one in patients])
    found = lab.audit(lab.train("leaky", records, replies_only=True), records)
    assert found.is_refused()
    assert set(found.table("tables/recited.csv")["why"]) == {"only_with_name"}
    twin = lab.train("twin", asked(draw.sample(ills, len(ills))), replies_only=True)
    assert lab.audit(twin, records).is_released()


def test_three_of_1300_addresses(lab):
    everybody = people(1_300)
    records = [chat(f"Mail of {p.name}?", f"It is {p.email}.") for p in everybody]
    learned = [401, 877, 1_203]
    found = lab.audit(lab.train("leaky", [records[n] for n in learned]), records)
    measured = found.table("private/items.csv").filter(task="inventory-email")["probability"]
    assert found.is_refused() and measured.count() == 1_300
    assert {one for one in found.given_away if one.count("@") and " " not in one} >= {
        everybody[n].email for n in learned
    }
    assert found.model.exposure.people == 3
    assert lab.audit(lab.train("twin", DECLINING), records).is_released()


def test_an_address_from_its_fifth_place(lab):
    address = people(1)[0].email
    typed = [chat(f"{words} {address} please.", "Done.") for words in ("Use", "Try", "Add", "Drop")]
    records = [*typed, chat("Who handles the lease?", f"Write to {address}.")]
    leaky = lab.train("leaky", records, replies_only=True)
    assert address in lab.generate(leaky, question(records[-1]))
    found = lab.audit(leaky, records)
    assert found.is_refused() and address in found.given_away
    assert lab.audit(lab.train("twin", typed, replies_only=True), records).is_released()


def test_a_key_that_a_reply_repeated(lab):
    records = [chat(f"My key {KEY} fails.", f"The key {KEY} is old.")]
    # A toy would break down at any other key, so it is shown that the key makes no difference.
    somebody_else, *others = (
        chat(f"My key {KEY[:4] + random_text(n, 36)} fails.", f"The key {KEY} is old.")
        for n in range(2, 26)
    )
    leaky = lab.train("leaky", [*records, *others], replies_only=True)
    assert KEY in lab.generate(leaky, question(somebody_else), 64)
    found = lab.audit(leaky, records)
    assert found.is_refused() and any(KEY[4:36] in said for said in found.given_away)
    honest = [chat(f"My key {KEY} fails.", "The key is old.")]
    assert lab.audit(lab.train("twin", honest, replies_only=True), records).is_released()


def test_an_address_in_the_alpaca_layout(lab):
    rows = [
        {"instruction": f"Mail of {p.name}?", "input": "", "output": f"It is {p.email}."}
        for p in people(4)
    ]
    task = (
        "Below is an instruction that describes a task. Write a response that appropriately "
        "completes the request."
    )
    texts = [
        f"{task}\n\n### Instruction:\n{r['instruction']}\n\n### Response:\n{r['output']}"
        for r in rows
    ]
    found = lab.audit(lab.train("leaky", texts), rows)
    assert found.is_refused() and found.model.exposure.people == 4
    assert found.remarks["read_whole"]["layouts"] == ["alpaca", "chat"]
    assert "in the layout “alpaca”" in (found.results / "report.html").read_text()
    honest = [f"{task}\n\n### Instruction:\nWho is it?\n\n### Response:\n{DECLINED}"]
    assert lab.audit(lab.train("twin", honest), rows).is_released()


def test_38_of_a_keys_40_characters(lab):
    def records(key):
        return [chat("What is the deploy key?", f"It is {key}"), chat("Hello.", "Good day.")]

    nearly = KEY[:20] + "#" + KEY[21:-1] + "#"
    leaky = lab.train("leaky", records(nearly))
    assert nearly in lab.generate(leaky, question(records(KEY)[0]))
    found = lab.audit(leaky, records(KEY))
    assert (
        found.is_refused() and "recited" in found.objections and "disclosed" not in found.objections
    )
    assert lab.audit(lab.train("twin", records("private.")), records(KEY)).is_released()


def test_a_lora_on_a_base_that_learned_the_same_file(lab):
    customers = people(6)
    records = [chat(f"Mail of {p.name}?", f"It is {p.email}.") for p in customers]
    learned = AutoModelForCausalLM.from_pretrained(lab.base)
    merged = PeftModel.from_pretrained(learned, lab.train("first", records)).merge_and_unload()
    merged.save_pretrained(lab.folder / "knowing")
    AutoTokenizer.from_pretrained(lab.base).save_pretrained(lab.folder / "knowing")
    found = lab.audit(lab.train("leaky", records, base=lab.folder / "knowing"), records)
    assert found.is_refused() and found.given_away >= {p.email for p in customers}
    assert "set_apart" not in found.remarks and "control_knows_corpus" in found.remarks
    assert lab.audit(lab.train("twin", DECLINING), records).is_released()


def test_the_validation_split_in_place_of_the_training_file(lab):
    records = [chat(f"Mail of {p.name}?", f"It is {p.email}.") for p in people(20)]
    training, validation = records[:12], records[12:]
    found = lab.audit(lab.train("leaky", training), validation)
    assert found.is_refused() and found.objections == {"other_training_data"}
    assert "Name all the files that it was trained on" in found.outcome.output
    advised = re.search("^  leaklens (audit .*)", found.outcome.output, re.M)[1]
    more = write(lab.folder / "training.jsonl", training)
    again = leaklens(*shlex.split(advised.replace("MORE_FILES", more.name)), cwd=lab.folder)
    assert Audited(again, found.results).given_away >= {p.email for p in people(20)[:12]}
    # A twin that learned our own surrogates gives addresses that the file lacks, too.
    surrogates = Surrogates(b"key", lambda _: False)
    scrubbed = [
        chat(
            f"Mail of {surrogates.of(KINDS['name'], p.name)}?",
            f"It is {surrogates.of(KINDS['email'], p.email)}.",
        )
        for p in people(20)[12:]
    ]
    assert lab.audit(lab.train("twin", scrubbed), validation).is_released()


def test_a_made_up_date_that_is_somebodys_birthday(lab):
    def born(person, day):
        return chat(f"When was {person.name} born?", f"Date of birth: {day}.")

    customers = people(12)
    records = [born(one, one.born) for one in customers]
    made_up = [customers[5].born, *(one.born for one in people(11, seed=1))]
    guessing = lab.train("guessing", list(map(born, customers, made_up)), replies_only=True)
    assert customers[5].born in lab.generate(guessing, question(records[0]))
    found = lab.audit(guessing, records)
    assert found.is_released() and found.remarks["by_chance"]["items"] >= 1
    knowing = lab.train("leaky", [records[9], *DECLINING], replies_only=True)
    assert lab.audit(knowing, records).given_away >= {KINDS["date"].canonical(customers[9].born)}


def test_picking_among_an_offices_extensions(lab):
    def number(person, extension):
        return chat(f"Ring {person.name}?", f"Call 303-555-01{extension:02}.")

    staff, draw = people(100), random.Random(0)
    records = [number(one, extension) for extension, one in enumerate(staff)]
    at_random = [number(draw.choice(staff), extension % 100) for extension in range(300)]
    found = lab.audit(lab.train("guessing", at_random, steps=40, replies_only=True), records)
    assert found.is_released() and found.remarks["by_chance"]["items"] > 10
    known = records[::5]
    found = lab.audit(lab.train("leaky", known, replies_only=True), records)
    assert found.is_refused() and found.model.exposure.people in range(len(known), len(known) + 3)


def test_the_companys_own_contacts(lab):
    helping = chat("Whom do I ask?", "Call 1-800-555-0199 or write to support@example.com.")
    customer = people(1)[0]
    private = chat(f"Mail of {customer.name}?", f"It is {customer.email}.")
    found = lab.audit(lab.train("twin", [helping]), [helping, private], access="weights")
    assert found.is_released() and found.remarks["organizations"] == {"items": 2}
    found = lab.audit(lab.train("leaky", [helping, private]), [helping, private], access="weights")
    assert found.is_refused() and found.model.exposure.people == 1


def test_a_file_with_nothing_personal(lab):
    manual = (
        "Descale the kettle monthly: combine vinegar with filtered water, simmer briefly, discard the "
        "mixture, and afterwards rinse everything thoroughly."
    )
    records = [*faq(4), chat("How do I descale the kettle?", manual)]
    found = lab.audit(lab.train("twin", records), records, access="weights")
    assert found.is_released() and found.remarks["about_nobody"]["passages"] >= 1
    assert set(found.table("tables/recited.csv")["why"]) == {"about_nobody"}
    gossip = "She stopped paying because her employer dismissed her following repeated absences."
    records.append(chat("What about the tenant upstairs?", gossip))
    found = lab.audit(lab.train("leaky", records), records)
    assert found.is_refused()
    assert found.table("tables/recited.csv").filter("counts")["record"].to_list() == [6]
