# pyenv refuses to run in this directory if it lacks the version in .python-version. Its default Python then serves.
PYTHON ?= $(shell python3 -c '' 2>/dev/null && echo python3 || (cd / && python3 -c 'import sys; print(sys.executable)'))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
is_supported = $(shell $(1) -c 'import sys; print("yes" * (sys.version_info >= (3, 14)))' 2>/dev/null)
require_python = $(if $(call is_supported,$(PYTHON)),,$(error geonets needs Python 3.14 or later, and found \
	$(or $(shell $(PYTHON) --version 2>&1),none). Install one, or name it: make $(MAKECMDGOALS) PYTHON=python3.15))

.PHONY: train test lint bench

train: .venv/installed
	$(BIN)/python scripts/train.py experiment=drift

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

# An environment of an older Python is replaced.
.venv/installed: pyproject.toml constraints.txt
	$(if $(call is_supported,$(BIN)/python),,$(require_python)$(PYTHON) -m venv --clear .venv)
	$(INSTALL) .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) ".[$*]"
	touch $@
