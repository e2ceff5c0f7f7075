PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
LOWEST ?= build/lowest
UV := $(LOWEST)/bin/uv
QUICK := -m "not slow and not shipped"

.PHONY: env demo test test-quick test-lowest lint wheel

env: $(READY)

$(READY): pyproject.toml setup.py constraints.txt $(wildcard owleye/*/*.c owleye/*/*.h owleye/*/*/*.c owleye/*/*/*.h)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: env
	$(BIN)/owleye demo

test: env
	$(BIN)/python -m pytest

test-quick: env
	$(BIN)/python -m pytest $(QUICK)

# Each dependency is pinned to its own lower bound, so bounds that contradict each other fail to install.
# Triton alone overrules what another package asks for, because every PyTorch pins a Triton of its own.
test-lowest:
	test -x $(UV) || { $(PYTHON) -m venv $(LOWEST) && $(LOWEST)/bin/pip install --quiet uv; }
	$(UV) pip compile --quiet --python $(LOWEST) --resolution lowest --no-deps --no-annotate \
		--extra gpu --extra cluster pyproject.toml > $(LOWEST)/lowest.txt
	sed -n '/^triton==/p' $(LOWEST)/lowest.txt > $(LOWEST)/triton.txt
	$(UV) pip install --python $(LOWEST) --constraint $(LOWEST)/lowest.txt --override $(LOWEST)/triton.txt \
		--reinstall-package owleye --editable ".[gpu,test]"
	$(LOWEST)/bin/python -m pytest $(QUICK)

wheel:
	scripts/build-wheel.sh
	scripts/check-wheel.sh $(PYTHON)

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings
