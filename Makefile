PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test check benchmark

install: .venv/.installed

run: install
	$(BIN)/tumorboard

test: .venv/.group-test
	$(BIN)/pytest

check: .venv/.group-check .venv/.group-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# make benchmark CASES="folder ..."
benchmark: .venv/.group-benchmark
	$(BIN)/python -m benchmarks.segmentation $(CASES)
	$(BIN)/python -m benchmarks.supervoxels $(CASES)
	$(BIN)/python -m benchmarks.features $(CASES)
	$(BIN)/python -m benchmarks.benchmark_page 1251
	$(BIN)/python -m benchmarks.dashboard $(firstword $(CASES))

.venv/.installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install -r requirements.txt -e .
	$(BIN)/python -m engine.workflows.warming
	touch $@

.venv/.group-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
