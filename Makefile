# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint docs bench clean

demo: .venv/has-engine .venv/has-demo
	$(BIN)/python benchmarks/demo.py

test: .venv/has-engine .venv/has-test
	$(BIN)/python -m pytest -q -n auto

lint: .venv/has-engine .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint pyx/*.pyx pyx/*.pxd
	$(BIN)/mypy

docs: .venv/has-engine .venv/has-docs
	$(BIN)/python -m sphinx -q -W --keep-going docs build/manual

# make bench ARGS="--data DIR" adds the Parquet files of a folder.
bench: .venv/has-engine .venv/has-bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

clean:
	rm -rf .venv build *.egg-info ensemble_core/_native/*.so

.venv/has-engine: pyproject.toml setup.py $(wildcard pyx/*)
	$(PYTHON) -m venv .venv
	@echo "Compiling the engine takes a few minutes."
	$(PIP) --editable .
	touch $@

# An extra's packages are installed by name: asking for ".[extra]" would compile again.
.venv/has-%: pyproject.toml | .venv/has-engine
	$(PIP) $$($(BIN)/python -c 'import tomllib; print(*tomllib.load(open("$<", "rb"))["project"]["optional-dependencies"]["$*"])')
	touch $@
