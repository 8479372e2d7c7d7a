PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo notebooks test test-course test-samplers lint bench

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/.installed
	$(BIN)/tagtopics demo

notebooks: $(VENV)/.installed
	$(BIN)/jupytext --to notebook examples/course/*.py

test: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist worksteal -m 'not course'

test-course: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist worksteal -m course

test-samplers: $(VENV)/.installed
	$(BIN)/pytest -n 2 --dist worksteal tests/samplers

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/speed.py $(DATA)
