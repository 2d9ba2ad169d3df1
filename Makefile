# Each target makes the virtual environment if it is missing or out of date.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install

demo: .venv/.installed
	$(BIN)/knobwise demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv
	@# The pip that comes with Python 3.11 is slow over this many packages.
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --upgrade pip

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed
