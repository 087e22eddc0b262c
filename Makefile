PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= .venv/lowest
# Two workers with a thread each are quicker than one with two. An idle one takes the other's tests.
PARALLEL := --numprocesses 2 --dist worksteal
# Without cached bytecode, each process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/unlid explain src/unlid/data/coffee.png --out demo/coffee.html

test: .venv/installed
	$(BIN)/python tests/downloads.py
	OMP_NUM_THREADS=1 $(BIN)/pytest $(PARALLEL) $(TESTS)

# The same tests, with what users install at the lowest versions that pyproject.toml allows.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/python tests/downloads.py
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(PARALLEL) $(TESTS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("unlid needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip compile pyproject.toml --no-header --python $(LOWEST) --no-deps \
		--resolution lowest-direct $(addprefix --extra=,dicom onnx peft ray skops) > $(LOWEST)/pins.txt
	$(LOWEST)/bin/uv pip install --python $(LOWEST) --constraint $(LOWEST)/pins.txt --editable '.[dev]'
	touch $@
