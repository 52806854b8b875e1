PYTHON ?= python3
BIN := .venv/bin
# A redis-server that `make test` had to fetch lands in .venv/redis.
export PATH := $(PATH):$(CURDIR)/.venv/redis/bin

.PHONY: demo serve test lint setup constraints

demo: setup
	@$(BIN)/python examples/demo.py

serve: setup
	$(BIN)/unabridged serve $(ARGS)

test: setup
	@sh tests/get-redis.sh
	$(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

# Pins what .venv holds now.
constraints:
	{ echo '# Written by `make constraints`.'; \
	  $(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.txt

include $(wildcard *.mk)
