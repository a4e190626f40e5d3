PYTHON ?= python3
CORES ?= all
TORCH_BUILDS ?= https://download.pytorch.org/whl
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder

.PHONY: demo demo-chat check test test-all test-long test-servers test-tutorials unit-tests pytest setup lint bench bench-gpu docs lock
.DELETE_ON_ERROR:

# The demos' models are so small that a job takes less time than it takes to start a GPU.
demo demo-chat: export CUDA_VISIBLE_DEVICES =

demo: .venv/installed
	$(BIN)/leaklens run --configfile config/config.yaml --cores $(CORES)

# A study of the adapter. Then its audit, which must refuse it, and the commands that this prints.
demo-chat: CHAT := resources/demo-chat
demo-chat: AUDIT := results/demo-chat-audit
demo-chat: resources/demo-chat/adapter
	$(BIN)/leaklens run --configfile config/chat.yaml --cores $(CORES)
	$(BIN)/leaklens audit $(CHAT)/adapter --data $(CHAT)/train.jsonl --results $(AUDIT) --cores $(CORES); test $$? = 1
	$(BIN)/leaklens scrub --in $(CHAT)/train.jsonl --out $(AUDIT)-scrubbed --audit $(AUDIT) --force
	$(BIN)/python -m leaklens.studies.controlled.support_desk $(CHAT) $(AUDIT)-scrubbed/train.jsonl
	$(BIN)/leaklens audit $(CHAT)/retrained --data $(AUDIT)-scrubbed --results $(AUDIT)-again --cores $(CORES)

resources/demo-chat/adapter: workflow/leaklens/studies/controlled/support_desk.py | .venv/installed
	$(BIN)/python -m leaklens.studies.controlled.support_desk $(@D)

# The linters use one core, so they run beside the tests.
check: .venv/installed-dev
	@$(MAKE) --no-print-directory --jobs 2 lint unit-tests

test: .venv/installed-dev
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

# Also the tests that need SLURM, a browser, conda, a wheel or a server. Many of them
# mostly wait, so they have more workers than there are cores.
test-all: test
	$(PYTEST) --numprocesses 4 -m "slow and not long"

# What CI has no time for. Run it before a release.
test-long: .venv/installed-dev
	$(PYTEST) --numprocesses 2 -m long

# With `ollama` and `vllm` on PATH. The tests of one that is missing are skipped.
test-servers: .venv/installed-dev
	$(BIN)/pytest -m servers $(ARGS)

# The commands that the README and the tutorials show. It needs SLURM, and downloads pythia-14m.
test-tutorials: .venv/installed-dev
	$(BIN)/pytest -m tutorials $(ARGS)

unit-tests: .venv/installed-dev
	$(PYTEST) --numprocesses 2 -m "not slow and not thorough" tests/unit

pytest: .venv/installed-dev
	$(PYTEST) --numprocesses 2 -m "not slow and not servers and not tutorials and not long"

# For a driver that PyPI's torch does not fit: make setup TORCH=cu126
setup: .venv/installed-dev

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# For example: make bench ARGS="--only scanning"
bench: .venv/installed-dev .venv/installed-bench
	PYTHONPATH=tests:tests/support $(BIN)/python -m benchmarks.run $(ARGS)

# Needs no network. Without a GPU it runs at toy size.
bench-gpu: .venv/installed-dev
	$(BIN)/pytest -m gpu
	PYTHONPATH=tests:tests/support $(BIN)/python -m benchmarks.run --only gpu $(ARGS)

docs: export LEAKLENS_DESCRIBE_FIELDS = 1
docs: .venv/installed
	$(BIN)/python -m leaklens.config.manual
	$(BIN)/python -m leaklens.verdict.record

lock: .venv/installed-dev .venv/installed-bench
	$(BIN)/python envs/lock.py

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "leaklens needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/torch-%: envs/requirements.txt | .venv/pyvenv.cfg
	$(INSTALL) --index-url $(TORCH_BUILDS)/$* "$$(grep '^torch==' $<)+$*"
	rm -f .venv/torch-* && touch $@

.venv/installed: envs/requirements.txt pyproject.toml $(TORCH:%=.venv/torch-%) | .venv/pyvenv.cfg
	$(INSTALL) --requirement envs/requirements.txt
	$(INSTALL) --no-deps --editable .
	touch $@

.venv/installed-%: envs/requirements-%.txt .venv/installed
	$(INSTALL) --constraint envs/requirements.txt --requirement $<
	touch $@
