PYTHON ?= python3
NEWEST_PYTHON ?= python3.12
VENV ?= .venv
CONFIG ?= nogo-quick
ARGS ?=

BIN := $(VENV)/bin
# CUDA 13 needs a driver of 580 or later, and a card of compute capability 7.5 or more.
CUDA := $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null | \
	awk -F, '/^[0-9]/ { found = 1; old += $$1 + 0 < 580 || $$2 + 0 < 7.5 } END { if (found) print old ? "cuda12" : "cuda13" }')
# On the CPU, where results repeat exactly and two workers can share the device.
PYTEST := JAX_PLATFORMS=cpu $(BIN)/pytest -n 2 --dist loadfile

.PHONY: train test test-all test-slow test-lowest test-newest census lint docs notebook env

train: $(VENV)/installed
	$(BIN)/jaxgames train $(CONFIG) $(ARGS)

test: $(VENV)/installed-test
	$(PYTEST) -m "not slow" $(ARGS)

test-all: test test-slow

# With XLA_FLAGS set, the tests compile by the emitters that users get.
test-slow: $(VENV)/installed-test
	$(PYTEST) -m "slow and not optimised" $(ARGS)
	XLA_FLAGS= $(PYTEST) -m "slow and optimised" $(ARGS)
	XLA_FLAGS= JAX_ENABLE_X64=1 $(PYTEST) -m "not slow or both_widths" tests/core tests/games $(ARGS)

# Each in an environment of its own: the lowest versions that we allow, and the newest there are.
test-lowest: $(VENV)/installed-versions
	$(BIN)/uv venv --clear --python $(PYTHON) $(VENV)/lowest
	$(BIN)/uv pip install --python $(VENV)/lowest --resolution lowest-direct --editable ".[test]"
	JAX_PLATFORMS=cpu $(VENV)/lowest/bin/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

test-newest: $(VENV)/installed-versions
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) $(VENV)/newest
	$(BIN)/uv pip install --python $(VENV)/newest --editable ".[test]"
	JAX_PLATFORMS=cpu $(VENV)/newest/bin/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

census: $(VENV)/installed-test $(VENV)/cuda-compiler
	PYTHONPATH=$(VENV)/cuda-compiler $(BIN)/python -m benchmarks.census $(ARGS)

docs: $(VENV)/installed-docs
	rm -rf build/manual && mkdir -p build/manual/benchmarks
	cp -r README.md CHANGELOG.md docs experiments build/manual && cp -r benchmarks/results build/manual/benchmarks
	$(BIN)/pdoc --docformat google --no-show-source --output-directory build/manual/reference jaxgames
	$(BIN)/mkdocs build

notebook: $(VENV)/installed-docs
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute docs/tour.ipynb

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
	$(BIN)/pip install --quiet --editable ".$(if $(CUDA),[$(CUDA)])"
	@touch $@

# XLA's compiler for GPUs, without the libraries that run its programs, and out of JAX's sight.
$(VENV)/cuda-compiler: $(VENV)/installed
	version=$$($(BIN)/python -c 'import jaxlib; print(jaxlib.__version__)') && \
		$(BIN)/pip install --quiet --upgrade --no-deps --target $@ \
		jax-cuda12-plugin==$$version jax-cuda12-pjrt==$$version nvidia-cuda-nvcc-cu12
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*$(CUDA:%=,%)]"
	@touch $@
