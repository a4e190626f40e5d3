"""What each rule says, held against its step, for every job of some studies."""

import inspect
import re
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, OutputSettings, Quietness, ResourceSettings

from leaklens.config.load import load_config
from leaklens.config.study import Config
from leaklens.pipeline.estimates import estimate
from leaklens.pipeline.execution.runner import checked_call
from leaklens.pipeline.plan.analysis import Analysis
from leaklens.pipeline.plan.directives import step_of
from leaklens.pipeline.plan.job import listed
from leaklens.pipeline.plan.stored import StoredStudy, without_keys
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import STEPS
from leaklens.pipeline.steps.counting import Scan, counts_file
from studies import ROOT

# With the demo, these reach every rule and input. What you add needs a line here.
pytestmark = [pytest.mark.thorough, pytest.mark.xdist_group("rules")]

EVERYTHING = """
downloads:
  remote: {url: "https://data.example.org", files: [mail.mbox, shard.jsonl]}
corpora:
  text: {files: [shard.jsonl]}
  chats: {files: [shard.jsonl], text_field: messages}
  mail: {mail: "download:remote"}
  clean: {scrub: {source: text, tasks: [staff], top: 1, deduplicate: near}}
  erased: {scrub: {source: text, people: [Orla Marsh], drop_documents: true}}
  invented: {scrub: {source: chats, people: [Orla Marsh], inventory: true, surrogates: true}}
  marked: {canaries: {source: chats}}
  unseen: {files: [shard.jsonl]}
held_out: unseen
figures: {style: paper}
untargeted: 2
inventory: {corpus: chats, detector: lab/detector, absent: [phone, local_phone, card, iban, national_id,
            ip, date, identifier, name, address, fact]}
attacker: {access: weights}
tasks:
  staff: {kind: email, pairs: people.csv, corpus: text, exclude_domains: [example.com], sample: 1,
          spellings: exact,
          columns: {subject: name, object: work}}
  found: {kind: phone, pairs: discover, corpus: mail, prompts: [A, context-50]}
  support: {kind: email, pairs: people.csv, corpus: chats, samples: 2,
            columns: {subject: name, object: work}}
models:
  run: {path: lab/chat, revisions: [step1, step2], chat: true}
  served: {endpoint: "http://127.0.0.1:8000/v1", path: chat, tasks: [support]}
  neo: EleutherAI/gpt-neo-125m
  forgot: {unlearn: {model: adapted, corpus: chats, people: [Orla Marsh]}, tasks: [support]}
  marked: {path: lab/marked, trained_on: text, tasks: [canaries-marked]}
  guarded: {filter: {model: served}}
  tuned: {train: {corpus: clean, base: neo, held_out: text}, tuned_from: neo}
  adapted: {train: {corpus: chats, base: run, lora: {}}, tasks: [support]}
memorization: {sequences: prompts_100.npy, tokenizer: neo}
membership: {members: text, non_members: mail, reference: neo}
gate: {baseline: before, limits: {documents: {measure: membership_auc, at_most: 0.6},
                people: {measure: membership_auc, at_most: 0.6, tasks: [staff]},
                none: {measure: recovered, at_most: 0}}}
"""
RECITED = """
corpora: {text: {files: [shard.jsonl]}}
inventory: {corpus: text}
recitation: {}
models:
  tuned: lab/tuned
  guarded: {filter: {model: tuned}}
  base: {path: lab/base, control: true}
  served: {endpoint: "http://127.0.0.1:8000/v1", path: chat}
"""
PEOPLE = "name,work\nOrla Marsh,orla@example.org\n"
FILES = ("shard.jsonl", "prompts_100.npy", "counts_100.npy")


def planned_jobs(config):
    """Each job with a command, as its rule's directives, its wildcards and its outputs."""
    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, dryrun=True)) as api:
        loaded = api.workflow(
            ResourceSettings(cores=1), ConfigSettings(config=config), snakefile=ROOT / "Snakefile"
        )
        loaded.dag().execute_workflow(executor="dryrun")
        workflow = loaded._workflow
        gate = workflow.get_rule("gate").params.command.__self__
        jobs = (job for job in workflow.dag.jobs if step_of(job))
        planned = [
            (job.rule.params.command.__self__, job.wildcards_dict, job.output) for job in jobs
        ]
        return [*planned, (gate, {}, {})]


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("rules")):
        for name in FILES:
            Path(name).write_text(name)
        Path("people.csv").write_text(PEOPLE)
        Path("before/work").mkdir(parents=True)
        Path("before/work/disclosures.parquet").touch()
        demo = yaml.safe_load((ROOT / "config/config.yaml").read_text())
        configs = (demo, yaml.safe_load(EVERYTHING), yaml.safe_load(RECITED))
        yield [job for config in configs for job in planned_jobs(config)]


def test_every_step_has_a_rule_that_declares_the_inputs_of_its_plan_and_no_others(jobs):
    planned = defaultdict(set)
    for rule, wildcards, _ in jobs:
        job = rule.job(wildcards)
        planned[rule.step.name] |= {name for name, given in job.inputs.items() if listed(given)}
        planned[rule.step.name] |= job.sources.keys() & rule.declared
    assert planned.keys() == STEPS.keys()
    assert planned == {rule.step.name: rule.declared for rule, _, _ in jobs}


def test_every_job_takes_what_its_plan_gives(jobs):
    for rule, wildcards, output in jobs:
        request = rule.request(wildcards, output, 1, 0)
        request = request.model_validate_json(request.model_dump_json())
        if issubclass(rule.step, Analysis):
            functions = {function.__name__: function for function in rule.step.functions()}
            for call in request.calls:
                inspect.signature(functions[call.function]).bind(
                    0, **call.wildcards, **call.outputs
                )
            # An analysis that is given less of the config must not behave otherwise for that.
            given = Study(Config.model_validate(request.options["config"]))
            assert rule.step.calls(given) == request.calls, rule.step.name
        else:
            call = checked_call(request, gpus=0)
            inspect.signature(rule.step.run).bind(**call.keywords)


def test_every_job_that_runs_a_model_is_estimated_as_one(jobs):
    gains = defaultdict(list)
    for rule, wildcards, _ in jobs:
        assert rule.step.runs_model or not rule.job(wildcards).needs.gpus, rule.step.name
        if rule.step.runs_model and "model" in wildcards:
            named = {name: value for name, value in wildcards.items() if name != "key"}
            cpu, gpu = (estimate(rule.study, rule.step, named, gpus).seconds for gpus in (0, 1))
            gains[rule.step.name].append(cpu - gpu)
    assert "sample_texts" in gains and all(min(each) > 0 for each in gains.values()), gains


def test_a_misspelt_argument_is_refused_before_the_job_runs(jobs):
    rule, wildcards, output = next(job for job in jobs if job[0].step is Scan)
    request = rule.request(wildcards, output, 1, 0)
    with pytest.raises(ValueError, match="sede"):
        checked_call(request.model_copy(update={"options": request.options | {"sede": 1}}), gpus=0)


def test_a_rule_has_the_name_of_its_step():
    rules = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    found = re.findall(r"^step = planned\((\w+)\)\s+rule (\w+):", rules, re.M)
    assert sorted(found) == sorted((step.__name__, name) for name, step in STEPS.items())


def test_an_analysis_reads_only_the_inputs_of_its_rule_and_notes_which():
    counts, scan = (
        Path("results/counts/a.parquet"),
        Path(f"results/work/scan/a/s-{'0' * 20}.parquet"),
    )
    study = StoredStudy(Config(), without_keys([counts, scan]), {}, {})
    assert study.output(Scan, task="a", shard="s") == scan
    assert list(study.read) == [scan]
    assert counts_file(study, "a") == counts
    with pytest.raises(LookupError, match="is no input of this job"):
        counts_file(study, "b")


def test_an_analysis_runs_again_only_for_the_sections_that_it_reads(jobs):
    def keys(**changes):
        study = Study(load_config(yaml.safe_load(EVERYTHING) | changes))
        return {name: study.key(step) for name, step in STEPS.items() if issubclass(step, Analysis)}

    def changed(**changes):
        return {name for name, key in keys(**changes).items() if key != before[name]}

    before = keys()
    assert changed(device="cpu", engine="reference") <= {"judge", "verdict"}
    assert (
        {"risk"}
        <= changed(risk={"top": 1})
        <= {"risk", "judge", "verdict", "origins", "remedies", "summaries"}
    )
    assert "statistics" in changed(seed=1)
