PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: install run test test-quick check benchmark

install: .venv/.installed

run: install
	$(BIN)/tumorboard

test: .venv/.group-test
	$(PYTEST)

test-quick: .venv/.group-test
	$(PYTEST) -m "not slow"

check: .venv/.group-check .venv/.group-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# make benchmark CASES="folder ..." also times real cases.
benchmark: .venv/.group-benchmark
	$(BIN)/python -m benchmarks.speed $(CASES)

.venv/.installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install -r requirements.txt -e .
	$(BIN)/python -m compileall -q app.py db engine pages tumorboard
	$(BIN)/python -m engine.workflows.warm_up
	touch $@

.venv/.group-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
