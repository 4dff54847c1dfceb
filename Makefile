PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
KERNELS := core/swarmtag_core/columns.py core/swarmtag_core/game/limits.py $(wildcard sim/swarmtag_sim/*.py)

.PHONY: match test check constraints

match: .venv/.flying .venv/.kernels  ## Fly 8 v 16. More options go in ARGS.
	$(BIN)/swarmtag match $(ARGS)

test: .venv/.developing .venv/.kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

check: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins for every supported Python and platform. It needs uv on the PATH.
constraints:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.14 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.flying: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.developing: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[train,ray,dev]"
	@touch $@ .venv/.flying

# Numba's cache notices a change in a compiled function's own file, but not in one that it calls.
.venv/.kernels: $(KERNELS) | $(BIN)/python
	@find core sim models -name '*.nb[ic]' -delete
	@touch $@
