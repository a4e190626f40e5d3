"""What each rule says, held against its plan function and its job, for every job of some studies."""

import ast
import graphlib
import inspect
import re
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, OutputSettings, Quietness, ResourceSettings

from leaklens.cli.estimates import estimate
from leaklens.pipeline.execution.runner import checked_call
from leaklens.pipeline.plan.rules import ANY_RULE, settings_of
from leaklens.pipeline.plan.versions import CORRECTIONS, VERSIONS, version_of
from studies import ROOT

# With the demo, these reach every rule, input and setting. What you add needs a line here.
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
PEOPLE = "name,work\nOrla Marsh,orla@example.org\n"
FILES = ("shard.jsonl", "prompts_100.npy", "counts_100.npy")


def planned_jobs(config):
    """Each job with a command, with what its rule says and the rule that makes each input."""
    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, dryrun=True)) as api:
        loaded = api.workflow(
            ResourceSettings(cores=1), ConfigSettings(config=config), snakefile=ROOT / "Snakefile"
        )
        loaded.dag().execute_workflow(executor="dryrun")
        workflow = loaded._workflow
        written = workflow.globals["workflow"].written
        makers = {str(file): job.rule.name for job in workflow.dag.jobs for file in job.output}
        jobs = [
            (job.rule.name, job.wildcards_dict, job.output)
            for job in workflow.dag.jobs
            if job.rule.shellcmd
        ]
        return written, makers, [*jobs, ("gate", {}, {})]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("rules")):
        for name in FILES:
            Path(name).write_text(name)
        Path("people.csv").write_text(PEOPLE)
        Path("before/work").mkdir(parents=True)
        Path("before/work/disclosures.parquet").touch()
        demo = yaml.safe_load((ROOT / "config/config.yaml").read_text())
        yield [planned_jobs(config) for config in (demo, yaml.safe_load(EVERYTHING))]


def each_job(studies):
    for written, makers, jobs in studies:
        for name, wildcards, output in jobs:
            yield written[name], makers, wildcards, output


def test_rules_name_the_inputs_and_settings_of_their_plans_and_no_others(studies):
    inputs, settings = defaultdict(set), defaultdict(set)
    for rule, _, wildcards, _ in each_job(studies):
        job = rule.step.job(wildcards)
        inputs[rule.step.name] |= {*job.inputs, *job.sources}
        settings[rule.step.name] |= settings_of(job).keys()
    written = studies[0][0]
    assert {name: set(rule.inputs) for name, rule in written.items()} == inputs
    assert {name: set(rule.settings) for name, rule in written.items()} == settings


def test_each_input_comes_from_a_rule_that_is_named_for_it(studies):
    for rule, makers, wildcards, _ in each_job(studies):
        for name, files in rule.step.named_inputs(wildcards).items():
            if name != "stamp" and (origin := rule.inputs[name]).rules != (ANY_RULE,):
                assert set(origin.rules) <= studies[0][0].keys()
                allowed = {*origin.rules, *[None] * origin.may_be_yours}
                assert set(map(makers.get, files)) <= allowed, (rule.step.name, name)
        for name, source in rule.step.job(wildcards).all_sources:
            assert source.made or rule.inputs[name].may_be_yours, (rule.step.name, name)


def test_every_job_takes_what_its_plan_gives(studies):
    for rule, _, wildcards, output in each_job(studies):
        request = rule.step.request(wildcards, output, 1, {})
        call = checked_call(request.model_validate_json(request.model_dump_json()), gpus=0)
        assert call.func.__module__ == f"leaklens.pipeline.jobs.{rule.step.name}"
        inspect.signature(call.func).bind(**call.keywords)


def test_every_job_that_runs_a_model_is_estimated_as_one(studies):
    seconds = defaultdict(list)
    for rule, _, wildcards, output in each_job(studies):
        if (needs := rule.step.job(wildcards).needs) and needs.gpus:
            request = rule.step.request(wildcards, output, 1, {})
            seconds[rule.step.name].append(estimate(rule.step._study, request).cpu_seconds)
    # Loading a model counts for five seconds, and any other job starts in two.
    assert "sample_texts" in seconds and all(min(each) > 5 for each in seconds.values()), seconds


def test_a_misspelt_argument_is_refused_before_the_job_runs(studies):
    rule, _, wildcards, output = next(each_job(studies))
    request = rule.step.request(wildcards, output, 1, {})
    with pytest.raises(ValueError, match="sede"):
        checked_call(request.model_copy(update={"options": {"sede": 1}}), gpus=0)


def test_a_step_has_one_name():
    for file in (ROOT / "workflow/rules").glob("*.smk"):
        for name, body in re.findall(r"^rule (\w+):\n((?:    .*\n)+)", file.read_text(), re.M):
            if "shell:" in body:
                assert (
                    f'"{{params.launch}} leaklens.pipeline.jobs.{name} {{params.request}}"' in body
                )
                assert (
                    f"\ndef {name}("
                    in (ROOT / f"workflow/leaklens/pipeline/plan/{file.stem}.py").read_text()
                )


def test_the_plans_import_each_other_in_no_circle_and_never_late():
    imports = {}
    for file in (ROOT / "workflow/leaklens/pipeline/plan").glob("[a-z]*.py"):
        tree = ast.parse(file.read_text())
        found = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        assert set(found) <= set(tree.body), file.name
        imports[f"leaklens.pipeline.plan.{file.stem}"] = [
            f"{node.module}{inner}"
            for node in found
            if isinstance(node, ast.ImportFrom)
            for inner in ("", *(f".{alias.name}" for alias in node.names))
        ]
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > len(imports)


def test_a_correction_raises_the_version_for_its_kind_alone(monkeypatch):
    monkeypatch.setitem(CORRECTIONS, ("scan", "invented"), ["first", "second"])
    raised = version_of("scan", "invented")
    assert (raised, raised.cause) == (VERSIONS["scan"] + 2, "second")
    assert version_of("scan", "other") == VERSIONS["scan"]
    assert version_of("generate", "invented") == VERSIONS["generate"]
