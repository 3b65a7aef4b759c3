PYTHON ?= python3
VENV ?= .venv
CONFIG ?= nogo
ARGS ?=

BIN := $(VENV)/bin
CUDA := $(shell nvidia-smi -L 2>/dev/null | grep -q GPU && echo ,cuda12)
# On the CPU, where results repeat exactly and two workers can share the device.
PYTEST := JAX_PLATFORMS=cpu $(BIN)/pytest -n 2 --dist loadfile

.PHONY: train test test-all lint docs env

train: $(VENV)/installed
	$(BIN)/jaxgames train $(CONFIG) $(ARGS)

test: $(VENV)/installed-test
	$(PYTEST) -m "not slow" $(ARGS)

test-all: test
	$(PYTEST) -m slow $(ARGS)

docs: $(VENV)/installed-docs
	$(BIN)/pdoc --docformat google --no-show-source --output-directory site jaxgames

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

env: $(VENV)/installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "jaxgames needs Python 3.11 or later; name one with PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV), which takes about a minute the first time"
	$(BIN)/pip install --quiet --editable ".$(if $(CUDA),[cuda12])"
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*$(CUDA)]"
	@touch $@
