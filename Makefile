PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo docs notebooks test test-long test-course lint bench gpu-check

$(VENV)/.installed: pyproject.toml .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/.installed
	$(BIN)/tagtopics demo

docs: $(VENV)/.installed
	$(BIN)/python docs/build_api.py

notebooks: $(VENV)/.installed
	$(BIN)/jupytext --to notebook examples/course/*.py

test: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist worksteal -m 'not course and not long'

test-long: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist worksteal -m long

test-course: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist worksteal -m course

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/grid.py $(DATA)

# With the Python that has your GPU build of JAX, and this package's dependencies.
gpu-check:
	PYTHONPATH=. $(PYTHON) benchmarks/gpu.py
