# Every target sets up what it needs in .venv. It takes Python 3.11 or later and a C++ compiler.
PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
# Packages are installed uncompiled. Without cached bytecode, each process that a test starts takes seconds.
unexport PYTHONDONTWRITEBYTECODE
PY := $(VENV)/bin/python
INSTALL := $(PY) -m pip install --quiet --disable-pip-version-check --no-compile

.PHONY: demo test lint bench sanitize wheel oldest extensions clean
.NOTPARALLEL:

demo: extensions $(VENV)/.installed
	$(VENV)/bin/opus demo

# Work stealing keeps a file's tests, and so its cluster or SQL server, in one process.
test: export OMP_NUM_THREADS = 1
test: export OPENBLAS_NUM_THREADS = 1
test: extensions $(VENV)/.with-test
	$(PY) -m pytest -q -n logical --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(VENV)/bin/cython-lint $$(find opus multitree examples -name '*.pyx' -o -name '*.pxd')
	$(PY) -m mypy
	$(VENV)/bin/lint-imports --no-cache

bench: extensions $(VENV)/.with-test $(VENV)/.with-bench
	$(PY) -m benchmarks.search
	$(PY) -m pytest -q benchmarks

sanitize: $(VENV)/.with-test
	.ci/sanitize $(ARGS)

wheel: extensions
	.ci/wheel

oldest: $(VENV)/.tools
	.ci/oldest $(ARGS)

extensions: $(VENV)/.tools
	@echo "Compiling what has changed (a first build takes a minute or two)"
	$(PY) setup.py --quiet build_ext --inplace

clean:
	rm -rf $(VENV) build dist *.egg-info
	find opus multitree -name '*.so' -delete

# The build tools live in the environment, so that every target reuses one set of compiled extensions.
$(VENV)/.tools: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) build $$($(PY) -c 'import tomllib; print(*tomllib.load(open("$<", "rb"))["build-system"]["requires"])')
	@touch $@

$(VENV)/.installed: $(VENV)/.tools
	$(INSTALL) --no-build-isolation --editable .
	@touch $@

$(VENV)/.with-%: $(VENV)/.tools
	$(INSTALL) --no-build-isolation --editable '.[$*]'
	@touch $@ $(VENV)/.installed
