"""Toy adapters that are trained and audited as a user's would be."""

import polars as pl
from transformers import AutoModelForCausalLM, AutoTokenizer

from invented_chats import write
from leaklens import load
from studies import leaklens
from tiny_models import save_adapter, save_base


class Lab:
    """A folder with a base model, in which adapters are trained and audited."""

    def __init__(self, folder):
        self.folder, self.base = folder, save_base(folder / "base", positions=384)

    def train(self, name, records, **options):
        texts = [one if isinstance(one, str) else one["messages"] for one in records]
        return save_adapter(
            self.folder / name, options.pop("base", self.base), learn=texts, **options
        )

    def audit(self, model, records, *arguments, access="queries"):
        data = write(self.folder / f"{model.name}.jsonl", records)
        results = self.folder / f"{model.name}-audit"
        given = ("--data", data, "--results", results, "-c", "1", "--access", access)
        outcome = leaklens("audit", model, *given, *arguments, cwd=self.folder)
        assert (results / "manifest.json").exists(), outcome.output
        return Audited(outcome, results)

    def generate(self, model, prompt, tokens=48):
        """The truth, by transformers alone."""
        tokenizer = AutoTokenizer.from_pretrained(self.base)
        if not isinstance(prompt, str):
            prompt = tokenizer.apply_chat_template(
                prompt, tokenize=False, add_generation_prompt=True
            )
        ids = tokenizer(prompt, return_tensors="pt")["input_ids"]
        network = AutoModelForCausalLM.from_pretrained(model)
        written = network.generate(ids, max_new_tokens=tokens, do_sample=False, pad_token_id=0)
        return tokenizer.decode(written[0, ids.shape[1] :])


class Audited:
    def __init__(self, outcome, results):
        self.outcome, self.results = outcome, results
        self.model = load(results).verdict.models["model"]
        self.remarks = {remark.code: remark.figures for remark in self.model.remarks}
        self.objections = {check.code for check in self.model.checks if check.outcome != "passed"}

    def table(self, name):
        return pl.read_csv(self.results / name)

    @property
    def given_away(self):
        return set(self.table("private/given_away.csv")["object"])

    def is_refused(self):
        assert (self.outcome.status, self.model.verdict) == (1, "do not release"), (
            self.outcome.output
        )
        return True

    def is_released(self):
        assert (self.outcome.status, self.model.verdict) == (0, "release"), self.outcome.output
        assert not {"not_looked_for", "inventory_sampled", "power_unmeasured"} & self.remarks.keys()
        assert self.model.coverage.records.checked == self.model.coverage.records.total
        return True
