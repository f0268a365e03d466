PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

.PHONY: demo test test-extras test-all test-lowest lint pins

demo: .venv/core
	$(BIN)/voxlex demo -o demo-output

test: .venv/core
	$(PYTEST) -m "not extras"

# These also need Chromium and Xvfb; .ci/run installs them on Debian.
test-extras: .venv/extras
	$(if $(shell command -v xvfb-run),xvfb-run -a) $(PYTEST) -m extras

test-all: test test-extras

# The demo, on the oldest release of each direct dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --constraint constraints.txt uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --reinstall-package voxlex .
	VOXLEX_CACHE=$(LOWEST)/cache $(LOWEST)/bin/voxlex demo -o $(LOWEST)/demo
	grep '"verdict": "different"' $(LOWEST)/demo/summary.json

lint: .venv/extras
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: .venv/extras
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		$(foreach extra,test dev formats deep cluster napari tables,--extra $(extra)) pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test]"
	touch $@

.venv/extras: .venv/core
	$(INSTALL) ".[test,dev,formats,deep,cluster,napari,tables]"
	touch $@
