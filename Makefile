BIN := .venv/bin
KERNELS := $(shell find core sim -name '*.py')

.PHONY: match test check constraints flying developing

match: flying .venv/.kernels  ## Fly 8 v 16. More options go in ARGS.
	$(BIN)/swarmtag match $(ARGS)

test: developing .venv/.kernels
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

check: developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins for every platform. ARGS=--upgrade takes the latest of each.
constraints: developing
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

flying:
	@scripts/set_up.sh

developing:
	@scripts/set_up.sh train,ray,video,dev

# Numba's cache notices a change in a compiled function's own file, but not in one that it calls.
.venv/.kernels: $(KERNELS)
	@find core sim models -name '*.nb[ic]' -delete
	@touch $@

.NOTPARALLEL:
