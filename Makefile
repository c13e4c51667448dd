# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
ENGINE := $(wildcard pyx/*.* pyx/*/*.*)
INSTALL := -m pip install --quiet --disable-pip-version-check
PIP := $(BIN)/python $(INSTALL)
# tests/conftest.py makes the groups and their order.
PARALLEL := -n auto --dist loadgroup --no-loadscope-reorder
# $(call listed,KEYS): a list of requirements from pyproject.toml.
listed = $$($(PYTHON) -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))$(1))')

# With ccache, the wheel reuses what the editable install has compiled.
export CACHE := $(shell command -v ccache)
ifneq ($(CACHE),)
ifeq ($(origin CXX),default)
export CXX := $(CACHE) c++
export CCACHE_NOHASHDIR := 1
endif
endif

# The names in tests/platforms/targets.py.
CROSS := $(addprefix test-,arm arm-clang windows windows-plain macos-arm macos-intel)

.PHONY: demo test lint docs bench fuzz sanitize sanitize-pool dist clean
.PHONY: test-wheel test-oldest test-source $(CROSS)

demo: .venv/has-engine .venv/has-demo
	$(BIN)/python benchmarks/demo.py

test: .venv/has-engine .venv/has-test
	$(BIN)/python -m pytest -q $(PARALLEL) $(ARGS)

lint: .venv/has-engine .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(ENGINE))
	$(BIN)/mypy

docs: .venv/has-engine .venv/has-docs
	$(BIN)/python -m sphinx -q -W --keep-going docs build/manual

# make bench ARGS="--data DIR" takes the Parquet files of a folder as the real tables.
bench: .venv/has-engine .venv/has-bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

fuzz: .venv/has-engine .venv/has-test .venv/has-fuzz
	for name in load convert; do \
		mkdir -p build/fuzz/$$name && \
		$(BIN)/python -m tests.fuzz.fuzz_$$name -max_total_time=900 -timeout=20 -rss_limit_mb=2000 \
			-artifact_prefix=build/fuzz/$$name- $(ARGS) build/fuzz/$$name || exit; \
	done

sanitize: sanitize-pool .venv/has-tools .venv/has-test
	tests/native/sanitize.sh $(BIN)/python $(PARALLEL) $(ARGS)

sanitize-pool:
	mkdir -p build
	clang++ -std=c++17 -O1 -g -pthread -fsanitize=thread -Ipyx/common tests/native/stress_pool.cpp \
		-I"$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
		-o build/stress_pool
	TSAN_OPTIONS=halt_on_error=1 build/stress_pool

$(CROSS): test-%: .venv/has-engine .venv/has-tools .venv/has-test .venv/has-cross
	$(BIN)/python -m tests.platforms.cross $* $(PARALLEL) $(ARGS)

# The wheel is built from the sdist, which shows that the sdist is whole.
dist: .venv/has-dist
	rm -rf dist build/unrepaired *.egg-info
	$(BIN)/python -m build --quiet --outdir build/unrepaired
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	cp build/unrepaired/*.tar.gz dist
	$(BIN)/twine check --strict dist/*

test-wheel: dist
	tests/native/try_install.sh $(PYTHON) dist/*.whl

test-oldest: dist
	tests/native/try_install.sh $(PYTHON) dist/*.whl oldest $(ARGS)

# The git URL installs the last commit.
test-source: dist
	tests/native/try_install.sh $(PYTHON) dist/*.tar.gz
	tests/native/try_install.sh $(PYTHON) "git+file://$(CURDIR)"

clean:
	rm -rf .venv build dist *.egg-info ensemble_core/_native/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-engine: pyproject.toml setup.py $(ENGINE) | $(BIN)/python
	@echo "Compiling the engine takes a few minutes."
	$(PIP) --editable .
	touch $@

# What it takes to compile and run the engine without installing it.
.venv/has-tools: pyproject.toml | $(BIN)/python
	$(PIP) $(call listed,["build-system"]["requires"]) $(call listed,["project"]["dependencies"])
	touch $@

# An extra's packages are installed by name: asking for ".[extra]" would compile again.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(PIP) $(call listed,["project"]["optional-dependencies"]["$*"])
	touch $@
