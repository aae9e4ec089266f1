PYTHON ?= python3
BIN := .venv/bin

# What depends on the versions of Ray and numba.
OLDEST_TESTS := tests/workflow tests/store tests/jit tests/user_code

.PHONY: paper test test-slow test-oldest lint docs peers bench

paper: .venv/.installed-base
	$(BIN)/adamphase run paper

test: .venv/.installed-test
	$(BIN)/pytest -m "not slow"

test-slow: .venv/.installed-test
	$(BIN)/pytest -m slow

test-oldest: .venv-oldest/.installed
	.venv-oldest/bin/pytest $(OLDEST_TESTS)

lint: .venv/.installed-lint peers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A warning fails the build, and so does a broken link or anchor.
docs: .venv/.installed-docs
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning docs site
	@echo "The manual is in site/index.html"

# Installs torch, optax and the training frameworks. Without them `make test` skips their tests.
peers: .venv/.installed-peers

bench: .venv/.installed-test .venv/.installed-bench peers
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.venv-oldest/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/python -m pip install --quiet --editable ".[oldest]"
	touch $@
