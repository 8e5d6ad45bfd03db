PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/.run
	@$(BIN)/boxhound $(or $(ARGS),learn)

test: .venv/.test
	$(BIN)/pytest $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Boxhound needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	@echo "Installing Boxhound into .venv ..." >&2
	@$(BIN)/python -m pip install --quiet --editable . >&2
	@touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.run
	@$(BIN)/python -m pip install --quiet --editable '.[$*]' >&2
	@touch $@
