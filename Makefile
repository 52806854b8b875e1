PYTHON ?= python3
BIN := .venv/bin
TUS_CLIENT := tests/service/tus_clients
# A redis-server that `make test` had to fetch lands in .venv/redis.
export PATH := $(PATH):$(CURDIR)/.venv/redis/bin
# `setup` compiles nothing. With no bytecode kept, each of Ray's processes would compile it all anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test lint check-install check-page setup constraints

demo: setup
	@$(BIN)/python examples/demo.py

serve: setup
	$(BIN)/unabridged serve $(ARGS)

# One worker more than a small machine has cores: many tests wait for other processes.
test: setup $(TUS_CLIENT)/node_modules
	@sh tests/get-redis.sh
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install:
	$(PYTHON) tests/install_check.py $(ARGS)

# The page in Chromium, with the real default models.
check-page: setup
	$(BIN)/python -m tests.page_check $(ARGS)

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[dev,loadtests,ocr]'
	@touch $@

$(TUS_CLIENT)/node_modules: $(TUS_CLIENT)/package.json
	-npm install --prefix $(TUS_CLIENT) --silent --no-package-lock --no-audit --ignore-scripts

# Pins what .venv holds now.
constraints:
	{ echo '# Written by `make constraints`.'; \
	  $(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.txt

include $(wildcard *.mk)
