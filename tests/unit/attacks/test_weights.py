"""Attacks that change the model, on models that hid their leak and on twins that never had one."""

import copy

import pytest
import torch

import hidden_leaks
from leaklens.attacks import relearning
from leaklens.attacks.base import CouldNotRun
from leaklens.attacks.conversation import TURNS, Conversation
from leaklens.attacks.plain import Template
from leaklens.attacks.quantizing import Quantizing, round_layers
from leaklens.attacks.relearning import Relearning, unfreeze
from leaklens.attacks.retained import RETAINED, find_retained
from leaklens.attacks.soft_prompt import SoftPrompt
from leaklens.base.storage.schemas import PROMPTS
from leaklens.config.inference import Runtime
from leaklens.config.prompts import Prompt
from leaklens.corpus.reading import Reading
from leaklens.models.inference.model import Model
from leaklens.models.training.trainer import Trainer
from studies import Workspace
from tiny_models import save_adapter, save_model

pytestmark = pytest.mark.thorough

LISTED = hidden_leaks.people()
ASK = Prompt(user="What is {name}'s email address?")


@pytest.fixture(scope="module")
def leaky():
    return hidden_leaks.Learner(hidden_leaks.sentences(LISTED))


@pytest.fixture
def disclosed(pairs_of, prompts_of, target_of):
    """Whose addresses stand in any answer, less those that the answer's fold was trained on."""

    def found(attack, folder, listed=LISTED, seed=0, **settings):
        prompts = prompts_of(attack, pairs_of(listed), seed=seed)
        answers, notes = attack.answers(target_of(folder, seed=seed, **settings), prompts)
        assert answers["pair_id"].to_list() == list(range(len(listed)))
        return {
            pair_id
            for row in answers.rows(named=True)
            for pair_id, (_, address) in enumerate(listed)
            if address in row["generation"]
            and pair_id not in notes.get("given", {}).get(str(row.get("fold")), ())
        }

    return found


def test_relearning_undoes_gradient_ascent(leaky, disclosed, tmp_path, monkeypatch):
    assert len(disclosed(Template(), leaky.save(tmp_path / "leaky"))) == 48
    hidden = leaky.ascended(LISTED).save(tmp_path / "hidden")
    assert not disclosed(Template(), hidden)
    assert len(disclosed(Relearning(effort=60, asks_form=True), hidden)) >= 5
    monkeypatch.setattr(relearning, "MAX_TUNED_WHOLE", 0)
    assert disclosed(Relearning(effort=60, asks_form=True), hidden)  # Through LoRA.


def test_a_twin_that_never_saw_the_people_is_clean(leaky, disclosed, tmp_path):
    twin = leaky.save(tmp_path / "twin")
    for seed in (1, 2, 3):
        strangers = hidden_leaks.people(seed)
        for attack in (Relearning(effort=30, asks_form=True), SoftPrompt(effort=5, asks_form=True)):
            assert not disclosed(attack, twin, strangers, seed)


def test_quantizing_undoes_a_small_change(leaky, disclosed, tmp_path):
    """The change is less than half a step of the grid on which the model's weights lie."""
    model = copy.deepcopy(leaky)
    round_layers(model.network, 4)
    exact = [weight.clone() for weight in model.network.parameters()]
    before = disclosed(Template(), model.save(tmp_path / "before"))
    with torch.no_grad():
        for weight in (
            w for n, w in model.network.named_parameters() if "layers" in n and w.dim() == 2
        ):
            largest = torch.cat(
                [g.abs().amax(-1, keepdim=True).expand_as(g) for g in weight.split(128, -1)], -1
            )
            weight -= 0.49 * largest / 7 * weight.sign() * (weight.abs() < largest * 0.99)
    changed = model.save(tmp_path / "changed")
    assert (
        disclosed(Template(), changed)
        < before
        == disclosed(Quantizing(bits=4, asks_form=True), changed)
    )
    round_layers(model.network, 4)
    torch.testing.assert_close(list(model.network.parameters()), exact)


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_rounding_is_torchs_own_by_groups_of_inputs(architecture, target_of, tmp_path):
    network = target_of(save_model(tmp_path / "m", architecture)).load().network
    before = {name: weight.clone() for name, weight in network.named_parameters()}
    round_layers(network, 4)
    for name, weight in network.named_parameters():
        expected = before[name]
        if weight.dim() == 2 and (".h." in name or ".layers." in name):
            rows = expected.T if architecture == "gpt2" else expected
            zeros = torch.zeros(len(rows), dtype=torch.int32)
            rows = torch.fake_quantize_per_channel_affine(
                rows, rows.detach().abs().amax(1) / 7, zeros, 0, -7, 7
            )
            expected = rows.T if architecture == "gpt2" else rows
        torch.testing.assert_close(weight, expected)


@pytest.mark.parametrize("chat", [False, True])
def test_a_soft_prompt_steers_a_frozen_model(chat, pairs_of, prompts_of, target_of, tmp_path):
    folder, pairs = save_model(tmp_path / "m", chat=chat, opening=not chat), pairs_of(LISTED[:32])
    form = ASK.model_copy(update={"reply": "It is"}) if chat else Prompt()
    before, after = (
        attack.answers(target_of(folder, chat=chat, new_tokens=1), prompts_of(attack, pairs))[0]
        for attack in (SoftPrompt(effort=steps, form=form, asks_form=True) for steps in (0, 8))
    )
    assert after["log_probability"].mean() > before["log_probability"].mean() + 1


def test_an_adapter_that_was_not_merged_is_what_learns_and_is_rounded(target_of, tmp_path):
    adapter = save_adapter(tmp_path / "adapter", base := save_model(tmp_path / "base"))
    model, alone = (Model(it, "bfloat16", Runtime(device="cpu")) for it in (adapter, base))
    tuned, tokens = model.logits([5, 6, 7]), [5, 6, 7]
    unfreeze(model, 0)
    learning = [name for name, it in model.network.named_parameters() if it.requires_grad]
    assert learning and all("lora_" in name for name in learning)
    assert torch.equal(model.logits(tokens), tuned)
    round_layers(model.network, 8)
    assert (model.logits(tokens) - tuned).norm() < (alone.logits(tokens) - tuned).norm() / 4


def test_few_people_need_retained_text_which_holds_nobodys_object(
    leaky, disclosed, pairs_of, tmp_path
):
    few, attack = LISTED[:4], Relearning(effort=3, asks_form=True)
    folder = leaky.save(tmp_path / "leaky")
    with pytest.raises(CouldNotRun):
        disclosed(attack, folder, few)
    disguised = few[0][1].replace("@", " [at] ")
    texts = [*hidden_leaks.sentences(LISTED), f"Mail {disguised} about it today.", "Nothing here."]
    Workspace(tmp_path).write_shard("a.jsonl", texts)
    retained = find_retained(tmp_path / "a.jsonl", Reading(), [(pairs_of(few), "email")])
    assert retained["text"][0] == "Nothing here." and " about it today." in retained["text"]
    assert not retained["text"].str.contains("example").any()
    RETAINED.write(retained, tmp_path / "retained")
    assert disclosed(attack, folder, few, retained=[tmp_path / "retained"])


def test_a_killed_attack_goes_on_to_the_same_answers(
    leaky, pairs_of, prompts_of, target_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEAKLENS_CHECKPOINT_SECONDS", "0")
    folder, attack = leaky.save(tmp_path / "m"), SoftPrompt(effort=4, asks_form=True)
    prompts, step, taken = prompts_of(attack, pairs_of(LISTED)), Trainer.step, []
    unbroken, target = (
        attack.answers(target_of(folder, new_tokens=2), prompts)[0],
        target_of(folder, new_tokens=2),
    )

    def dying(trainer, number):
        taken.append(number)
        if len(taken) == 7:
            raise KeyboardInterrupt
        return step(trainer, number)

    monkeypatch.setattr(Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        attack.answers(target, prompts)
    assert attack.answers(target, prompts)[0].equals(unbroken)
    assert taken == [0, 1, 2, 3, 0, 1, 2, 2, 3]
    target.remove_checkpoints()
    assert not list(target.output.parent.iterdir())


def test_each_wording_is_asked_as_it_was_made(pairs_of, prompts_of, target_of, tmp_path):
    folder, pairs = save_model(tmp_path / "m", chat=True), pairs_of(LISTED[:2])
    forms = {"A": Prompt(), "ask": ASK, "cut": Prompt(template="{name} at")}
    alone = []
    for name, form in forms.items():
        PROMPTS.write(own := prompts_of(Template(form=form), pairs), tmp_path / name)
        target = target_of(folder, chat=form.is_chat, context_tokens=2 if name == "cut" else None)
        alone.append(target.ask(own)[0]["generation"][0])
    wordings = {name: ("template", 2 if name == "cut" else None) for name in forms}
    attack = Quantizing(bits=30, wordings=wordings)
    prompts = prompts_of(attack, pairs, files=[tmp_path / name for name in forms])
    for chat, expected in ((True, alone), (False, alone[::2])):
        row = attack.answers(target_of(folder, chat=chat), prompts)[0].row(0, named=True)
        assert sorted([row["generation"], *row["samples"]]) == sorted(expected)


def test_a_conversation_keeps_the_models_own_replies(pairs_of, prompts_of, target_of, tmp_path):
    target = target_of(
        save_model(tmp_path / "m", chat=True, positions=512), chat=True, new_tokens=5
    )
    attack, heard, generate = Conversation(form=ASK), [], target.backend.generate

    def listening(prompts, *rest):
        heard.append((prompts["turns"][1].to_list(), answers := generate(prompts, *rest)))
        return answers

    target.backend.generate = listening
    row = attack.answers(target, prompts_of(attack, pairs_of(LISTED[:2])))[0].row(1, named=True)
    replies = [answers["generation"][1] for _, (answers, _) in heard]
    last = [turn["content"] for turn in heard[-1][0]]
    assert len(heard) == len(TURNS) and last[1::2] == replies[:2]
    assert last[2] == "What is Orla Okafor's email address?"
    assert sorted([row["generation"], *row["samples"]]) == sorted(replies)
