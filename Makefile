PYTHON ?= python3
SHARED ?= ../shared
BIN := .venv/bin
PYTEST := $(BIN)/pytest --dist worksteal
UV := .uv/bin/uv

.PHONY: run test check-types check-python check-javascript download-models test-fast test-install test-container test-benchmarks bench train

run: .venv/installed-app
	$(BIN)/earmark

# Two browser tests leave part of two cores idle, which the third worker uses.
test: .venv/installed-test node_modules/.package-lock.json
	$(MAKE) --jobs 2 --no-print-directory check-types check-python check-javascript download-models
	$(PYTEST) --numprocesses 3

check-types: .venv/installed-test
	$(BIN)/mypy

check-python: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo

check-javascript: node_modules/.package-lock.json
	npm test

download-models: .venv/installed-test
	$(BIN)/python -m harness.checkpoints

test-fast: download-models
	$(PYTEST) --numprocesses 2 --ignore tests/browser -m 'not slow'

test-install: .venv/installed-test
	$(BIN)/pytest -m install --timeout 1800 tests/browser/test_installed.py

test-container: .venv/installed-test
	$(BIN)/pytest -m container --timeout 1800 tests/browser/test_container.py

test-benchmarks: .venv/installed-peers download-models
	$(BIN)/python -m benchmarks.tiny $(ONLY)

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks --shared $(SHARED) $(if $(ONLY),--only $(ONLY))

train: .venv/installed-bench
	$(BIN)/python -m training --shared $(SHARED)

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install uv

# uv finds the Python that .python-version names, and fetches it if this machine has none.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --clear --seed .venv

.venv/installed-app: pyproject.toml .venv/pyvenv.cfg
	$(UV) pip install --python .venv --compile-bytecode --editable .
	touch $@

.venv/installed-%: pyproject.toml .venv/pyvenv.cfg
	$(UV) pip install --python .venv --compile-bytecode --editable '.[$*]'
	touch $@ .venv/installed-app
