# Each target sets up what it needs in .venv. Pass flags as: make train ARGS="--env=Breakout"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: train play test test-all lint docs

# These two are for Q-learning, so they are left out where they would be refused, as on Pendulum-v1.
VARIANT := --double --dueling
REFUSED = $(BIN)/python main.py $(VARIANT) $(filter-out --restart,$(ARGS)) --dry_run 2>&1 | grep -q "is for Q-learning"

train: .venv/installed
	$(BIN)/python main.py --mode=train $$($(REFUSED) || echo $(VARIANT)) $(ARGS)

play: .venv/installed
	$(BIN)/python main.py --mode=play $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m "not slow" $(ARGS)

test-all: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -c "from agent.runs import rules; from utils.cli import flag_help; print(flag_help.markdown(rules.catalogue()), end='')" > docs/flags.md

.venv/installed: requirements.txt
	@$(PYTHON) -c "import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else 'qarcade needs Python 3.11 to 3.13: try make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary -r requirements.txt
	touch $@

.venv/installed-dev: $(wildcard requirements-*.txt) .venv/installed
	$(BIN)/python -m pip install --quiet --prefer-binary -r requirements-dev.txt
	touch $@
