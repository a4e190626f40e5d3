PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test pytest setup lint bench bench-gpu docs lock
.DELETE_ON_ERROR:

demo: .venv/installed
	$(BIN)/snakemake --profile workflow/profiles/local --cores $(CORES) --quiet rules host
	@echo "Open results/demo/report.html"

# Side by side, because the linters use one core and some tests wait for SLURM.
test: .venv/installed-dev
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

setup: .venv/installed-dev

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# For example: make bench ARGS="--only scanning"
bench: .venv/installed-dev .venv/installed-bench
	PYTHONPATH=tests $(BIN)/python -m benchmarks.run $(ARGS)

# Needs no network. Without a GPU it runs at toy size.
bench-gpu: .venv/installed-dev
	$(BIN)/pytest -m gpu
	PYTHONPATH=tests $(BIN)/python -m benchmarks.run --only gpu $(ARGS)

docs: .venv/installed
	$(BIN)/python -m leaklens.config.manual

lock: .venv/installed-dev .venv/installed-bench
	$(BIN)/python envs/lock.py

.venv/installed: envs/requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "leaklens needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --requirement envs/requirements.txt
	$(INSTALL) --no-deps --editable .
	touch $@

.venv/installed-%: envs/requirements-%.txt .venv/installed
	$(INSTALL) --constraint envs/requirements.txt --requirement $<
	touch $@
