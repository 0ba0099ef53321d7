PYTHON ?= python3
VENV ?= .venv
NEWEST_PYTHON ?= python3.13
BENCH_PYTHON ?= python3.13
BENCH ?= trees

.PHONY: demo test test-newest test-bounds test-runtimes lint bench

demo: $(VENV)/.installed
	$(VENV)/bin/boxwood fit examples/penguins.csv --target species

test: $(VENV)/.installed-dev
	$(VENV)/bin/pytest -q -n auto --maxprocesses 4

test-newest:
	$(MAKE) test PYTHON="$(NEWEST_PYTHON)" VENV=.venv-newest PINS="'scikit-learn==1.10.*'"

# Kernels check no bounds, so one run has Numba check them.
test-bounds: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.numba-bounds $(VENV)/bin/pytest -q -n auto --maxprocesses 4

# These packages go in a folder of their own, so that the other tests keep the newest ONNX Runtime.
test-runtimes: $(VENV)/.installed-dev
	$(VENV)/bin/pip install -q --upgrade --no-deps --target $(VENV)/runtimes onnxruntime==1.21.0 py4j pyspark
	PYTHONPATH=$(abspath $(VENV))/runtimes $(VENV)/bin/pytest -q tests/exports -k 'onnx or spark'

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

bench: .venv-bench/.installed
	.venv-bench/bin/python -m benchmarks.$(BENCH) $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -e . $(PINS)
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(VENV)/bin/pip install -q -e '.[dev]' $(PINS)
	touch $@

.venv-bench/.installed: pyproject.toml
	$(BENCH_PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q -e '.[bench]'
	touch $@
