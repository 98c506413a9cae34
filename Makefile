PYTHON ?= $(firstword $(shell command -v python3.15 python3 python | head -n 1) python3)
BIN := .venv/bin

.PHONY: demo test lint catalog engines bench clean

demo: .venv/installed  ## Train, cross-validate and report on the golf table.
	mkdir -p .cache/demo && cp data/golf.csv .cache/demo/
	cd .cache/demo && ../../$(BIN)/treecli train golf.csv --target Jugar --force
	cd .cache/demo && ../../$(BIN)/treecli cv --folds 10 < /dev/null
	cd .cache/demo && ../../$(BIN)/treecli predict golf.csv | ../../$(BIN)/treecli report

test: .venv/group-test  ## Run the tests. The browser tests need Chromium or Chrome on the PATH.
	$(BIN)/pytest

lint: .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

catalog: .venv/installed  ## Update the Spanish catalogue from the source.
	$(BIN)/python scripts/update_catalog.py

engines: .venv/group-test .venv/group-engines  ## Run the exports on PostgreSQL, Spark and JPMML.
	scripts/with_engines.sh $(BIN)/pytest -m engines

bench: .venv/group-bench .cache/ydf/installed  ## Benchmark treecli against other libraries.
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks.speed $(ARGS)

clean:
	rm -rf .venv .cache

.venv/installed: pyproject.toml $(wildcard data/*.csv)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || { \
	  echo "treecli needs Python 3.15 or newer, and $(PYTHON) is older or missing."; \
	  echo "Install it, or set its path: make PYTHON=/path/to/python3.15"; exit 1; } >&2
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/group-%: .venv/installed
	$(BIN)/pip install --quiet --upgrade --group $*
	touch $@

# YDF has no build for Python 3.15, so it uses a separate virtual environment.
.cache/ydf/installed:
	PYENV_VERSION=3.14 python3.14 -m venv .cache/ydf
	.cache/ydf/bin/pip install --quiet --upgrade ydf pandas pyarrow
	touch $@
