# Each target makes what it needs: only Python 3.11+ and make are assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal
# Installing builds the Python sandbox's image from these.
SANDBOX := src/toolcrib/sandbox/python
IMAGE_SOURCES := $(SANDBOX)/image.py $(wildcard $(addprefix $(SANDBOX)/guest/,*.wit *.py */*.py))

.PHONY: demo test test-all lint bench

demo: $(VENV)/.installed
	@$(BIN)/toolcrib demo

test: $(VENV)/.installed-dev tests/node/node_modules/.installed
	$(PYTEST) -m "not slow"

# Adds the tests that install packages, download a model or run for long.
test-all: $(VENV)/.installed-dev tests/node/node_modules/.installed tests/node/clients/node_modules/.installed
	.ci/conformance-setup
	.ci/gitea-setup
	$(PYTEST) $(if $(ONLY_SLOW),-m slow)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench tests/node/node_modules/.installed
	$(BIN)/python -m benchmarks.gateway

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "toolcrib needs Python 3.11 or later. Name one with: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(IMAGE_SOURCES) | $(VENV)/pyvenv.cfg
	$(PIP) -c .ci/constraints.txt -e .
	@touch $@

$(VENV)/.installed-%: pyproject.toml $(IMAGE_SOURCES) | $(VENV)/pyvenv.cfg
	$(PIP) -c .ci/constraints.txt -e '.[$*]'
	@touch $@

%/node_modules/.installed: %/package.json
	@if command -v npm >/dev/null; then \
		cd $* && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error && touch node_modules/.installed; \
	else echo "npm was not found, so the tests that need real npm servers will be skipped."; fi
